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
      securityContext:
        runAsUser: 0
        runAsNonRoot: {{ .Values.runAsNonRoot }}
        sysctls: [{ name: net.core.somaxconn, value: "1024" }]
      containers:
        - name: app
          image: "{{ .Values.registry }}/app:1"
          readinessProbe: { httpGet: { port: http } }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
spec:
  updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } }
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      containers:
        - name: app
          image: example.com/app:1
          ports: [{ containerPort: 9100, hostPort: 9100 }]
