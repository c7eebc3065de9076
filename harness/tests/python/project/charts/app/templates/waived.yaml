apiVersion: v1
kind: Service
metadata:
  name: waived
  annotations: { service.kubernetes.io/topology-aware-hints: auto }
spec:
  ports: [{ port: 80 }]
