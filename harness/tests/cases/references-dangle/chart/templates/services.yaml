apiVersion: v1
kind: Service
metadata:
  name: nothing
spec:
  selector: { app: wbe }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: v1
kind: Service
metadata:
  name: typo
spec:
  selector: { app: web }
  ports:
    - { name: http, port: 80, targetPort: htpp }
