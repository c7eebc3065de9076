apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  annotations: { helm.sh/hook: pre-install }
