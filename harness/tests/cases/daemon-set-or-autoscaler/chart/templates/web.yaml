apiVersion: apps/v1
kind: {{ ternary "DaemonSet" "Deployment" .Values.daemonSet }}
metadata:
  name: web
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: app
          image: example.com/app:1
          resources: { requests: { cpu: 100m } }
