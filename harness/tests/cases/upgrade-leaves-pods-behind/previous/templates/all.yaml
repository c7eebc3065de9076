apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  volumeClaimTemplates: [{ metadata: { name: data }, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } } }]
  selector:
    matchLabels: { app: db }
  template:
    metadata:
      labels: { app: db }
    spec:
      containers:
        - name: app
          image: example.com/app:1
          volumeMounts: [{ name: data, mountPath: /data }]
---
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
      containers:
        - name: app
          image: example.com/app:1
          envFrom: [configMapRef: { name: settings }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: watcher
spec:
  selector:
    matchLabels: { app: watcher }
  template:
    metadata:
      labels: { app: watcher }
    spec:
      volumes: [{ name: files, configMap: { name: settings } }]
      containers:
        - name: app
          image: example.com/app:1
          volumeMounts: [{ name: files, mountPath: /files }]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data: { mode: fast }
