apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  colour: red
  colour: blue
