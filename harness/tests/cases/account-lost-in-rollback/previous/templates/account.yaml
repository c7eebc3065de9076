apiVersion: v1
kind: ServiceAccount
metadata:
  name: old
  annotations: { helm.sh/hook: pre-install }
