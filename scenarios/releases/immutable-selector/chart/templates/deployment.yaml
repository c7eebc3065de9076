apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 0
  selector:
    matchLabels: { app: "{{ .Values.app }}" }
  template:
    metadata:
      labels: { app: "{{ .Values.app }}" }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: busybox:1.35
          command: [sleep, "3600"]
          resources: { requests: { cpu: 10m, memory: 8Mi } }
