# The scenario serves the program in this container's place.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  replicas: 0
  selector:
    matchLabels: { app: operator }
  template:
    metadata:
      labels: { app: operator }
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: example.com/operator:1
          args: ["{{ .Values.hpaVersion }}"]
          env:
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
