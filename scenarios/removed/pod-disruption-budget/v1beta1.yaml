apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: old
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: web }
