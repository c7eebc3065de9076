jobs:
  enabled: false
