apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: guarded
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      hostPID: {{ .Values.hostPID }}
      containers:
        - name: app
          image: example.com/app:1
