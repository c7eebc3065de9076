apiVersion: ${API}
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  maxReplicas: 5
  metrics:
    - type: Pods
      pods:
        metric: { name: requests-per-second }
        target: { type: AverageValue, averageValue: 0.5 }
    - type: Object
      object:
        describedObject: { apiVersion: networking.k8s.io/v1, kind: Ingress, name: web }
        metric: { name: hits }
        target: { type: Value, value: 2000 }
    - type: External
      external:
        metric:
          name: queue-length
          selector: { matchLabels: { queue: orders } }
        target: { type: AverageValue, averageValue: 30 }
