apiVersion: v1
kind: ServiceAccount
metadata:
  name: injector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: injector
rules:
  - { apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [create, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: injector
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: injector }
subjects:
  - { kind: ServiceAccount, name: injector, namespace: "{{ .Release.Namespace }}" }
