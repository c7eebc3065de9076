about: An HPA on CPU utilization is accepted for pods with no CPU request, and never scales them.
vars:
  REQUESTS: {}
  HPA:
    scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
    maxReplicas: 5
    metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 100 } } }]
steps:
  - apply: ../common/deployment.yaml
  - metrics: { pods: app=web, cpu: 900m }
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 1 }, status: { readyReplicas: 1 } }
    timeout: 2m
  - { apply: ../common/hpa-v2beta2.yaml, k8s: "<1.23" }
  - { apply: ../common/hpa-v2.yaml, k8s: ">=1.23" }
  - assert:
      apiVersion: autoscaling/v2beta2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: ScalingActive, status: "False", reason: FailedGetResourceMetric }] }
    k8s: "<1.23"
    for: 500ms
  - assert:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: ScalingActive, status: "False", reason: FailedGetResourceMetric }] }
    k8s: ">=1.23"
    for: 500ms
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 1 }, status: { readyReplicas: 1 } }
    timeout: 2m
