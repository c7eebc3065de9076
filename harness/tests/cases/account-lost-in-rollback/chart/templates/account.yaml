apiVersion: v1
kind: ServiceAccount
metadata:
  name: old
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
