# The scenario serves the program in this container's place.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: injector
spec:
  replicas: 0
  selector:
    matchLabels: { app: injector }
  template:
    metadata:
      labels: { app: injector }
    spec:
      serviceAccountName: injector
      containers:
        - name: injector
          image: example.com/injector:1
          args: ["{{ .Values.review }}"]
          env:
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
