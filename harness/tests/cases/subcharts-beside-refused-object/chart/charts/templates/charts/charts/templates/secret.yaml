apiVersion: v1
kind: Secret
metadata: { name: changes }
data: { key: {{ randAlphaNum 20 | b64enc }} }
