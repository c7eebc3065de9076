apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      serviceAccountName: web
      containers:
        - name: app
          image: example.com/app:1
          ports: [{ name: http, containerPort: 8080 }]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: web, key: password }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: elsewhere
spec:
  selector:
    matchLabels: { app: elsewhere }
  template:
    metadata:
      labels: { app: elsewhere }
    spec:
      nodeSelector: { pool: other }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: data }
      containers:
        - name: app
          image: example.com/app:1
