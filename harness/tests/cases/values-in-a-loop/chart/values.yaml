extra: false
names: [a]
