apiVersion: v1
kind: Service
metadata:
  name: hook
spec:
  ports: [{ port: 443 }]
