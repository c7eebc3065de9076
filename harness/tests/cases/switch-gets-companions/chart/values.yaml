tls:
  enabled: false
  secretName: ""
proxy:
  enabled: false
  address: ""
