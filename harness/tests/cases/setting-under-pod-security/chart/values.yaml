hostPID: false
