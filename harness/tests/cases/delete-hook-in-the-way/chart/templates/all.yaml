apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: { helm.sh/hook: pre-delete, helm.sh/hook-delete-policy: hook-succeeded }
