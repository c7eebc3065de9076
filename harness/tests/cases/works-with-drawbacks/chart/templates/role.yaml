apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: web
rules: [{ apiGroups: [extensions], resources: [ingresses], verbs: [get] }]
