apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  colour: red
