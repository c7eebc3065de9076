apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: v1
kind: Service
metadata:
  name: db-1
spec:
  selector: { statefulset.kubernetes.io/pod-name: db-1 }
  ports:
    - { name: http, port: 80, targetPort: http }
