apiVersion: v1
kind: ServiceAccount
metadata:
  name: greeter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: greeter
rules:
  - { apiGroups: [""], resources: [configmaps], verbs: "${VERBS}" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: greeter
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: greeter }
subjects: [{ kind: ServiceAccount, name: greeter, namespace: "${NAMESPACE}" }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  replicas: 0
  selector: { matchLabels: { app: greeter } }
  template:
    metadata: { labels: { app: greeter } }
    spec:
      serviceAccountName: greeter
      containers:
        - name: greeter
          image: example.com/greeter:1
          args: [--selector=greet=me]
          env:
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: GREETING, value: "hello from $(POD_NAMESPACE)" }
