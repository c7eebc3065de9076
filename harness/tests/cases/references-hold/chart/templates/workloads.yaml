apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: { app: web } } }
      volumes: [{ name: tls, secret: { secretName: web-tls } }]
      containers:
        - name: app
          image: example.com/app:1
          ports: [{ name: http, containerPort: 8080 }]
          volumeMounts: [{ name: tls, mountPath: /tls }]
          envFrom:
            - secretRef: { name: {{ .Values.existingSecret }} }
            - configMapRef: { name: generated }
            - secretRef:
                name: settings-{{ .Chart.Version }}
            - configMapRef: { name: extra, optional: true }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: db-1
  replicas: 2
  selector:
    matchLabels: { app: db }
  template:
    metadata:
      labels: { app: db }
    spec:
      nodeSelector: { pool: other }
      containers:
        - name: app
          image: example.com/app:1
          ports: [{ name: http, containerPort: 8080 }]
