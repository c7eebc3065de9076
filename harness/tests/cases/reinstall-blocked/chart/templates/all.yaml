apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: { helm.sh/resource-policy: keep }
---
apiVersion: v1
kind: Secret
metadata:
  name: first
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed }
