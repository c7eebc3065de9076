apiVersion: v1
kind: Service
metadata:
  name: injector
spec:
  ports: [{ port: 443, protocol: TCP }]
