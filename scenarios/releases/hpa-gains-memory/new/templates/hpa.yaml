apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  maxReplicas: 5
  metrics:
    {{- with .Values.targetMemoryUtilizationPercentage }}
    - { type: Resource, resource: { name: memory, target: { type: Utilization, averageUtilization: {{ . }} } } }
    {{- end }}
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .Values.targetCPUUtilizationPercentage }} }
