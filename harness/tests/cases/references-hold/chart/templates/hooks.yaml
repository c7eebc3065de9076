apiVersion: v1
kind: ServiceAccount
metadata:
  name: setup
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: setup
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded }
rules: [{ apiGroups: [""], resources: [configmaps], verbs: [create] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: setup
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded }
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: setup
subjects:
  - kind: ServiceAccount
    name: setup
    namespace: {{ .Release.Namespace }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: setup
  annotations: { helm.sh/hook: pre-install }
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: setup
      containers:
        - name: job
          image: example.com/app:1
          envFrom: [secretRef: { name: {{ .Values.existingSecret }} }]
