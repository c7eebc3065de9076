apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: eager
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  maxReplicas: 3
  targetCPUUtilizationPercentage: 100
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: thrifty
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  maxReplicas: 2
  targetCPUUtilizationPercentage: 1000
