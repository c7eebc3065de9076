registry: ""
runAsNonRoot: false
