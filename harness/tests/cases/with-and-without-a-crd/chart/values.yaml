legacy: false
