apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: new
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: web }
