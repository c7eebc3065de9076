skipConfig: false
