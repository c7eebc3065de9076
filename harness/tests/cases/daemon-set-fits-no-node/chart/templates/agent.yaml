apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      nodeSelector: { accelerator: gpu }
      serviceAccountName: missing
      containers:
        - name: app
          image: example.com/app:1
