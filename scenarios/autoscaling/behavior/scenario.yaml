about: "`behavior` lets the HPA add only one pod in half an hour, and remove none."
k8s: ">=1.18"
vars:
  REQUESTS: { cpu: 10m }
  HPA:
    scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
    maxReplicas: 5
    metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 100 } } }]
    behavior:
      scaleUp: { policies: [{ type: Pods, value: 1, periodSeconds: 1800 }] }
      scaleDown: { selectPolicy: Disabled }
steps:
  - apply: ../common/deployment.yaml
  - { apply: ../common/hpa-v2beta2.yaml, k8s: "<1.23" }
  - { apply: ../common/hpa-v2.yaml, k8s: ">=1.23" }
  - metrics: { pods: app=web, cpu: 50m }
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 2 }, status: { readyReplicas: 2 } }
    timeout: 2m
    for: 1s
  - assert:
      apiVersion: autoscaling/v2beta2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: ScalingLimited, status: "True", reason: ScaleUpLimit }] }
    k8s: "<1.23"
  - assert:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: ScalingLimited, status: "True", reason: ScaleUpLimit }] }
    k8s: ">=1.23"
  - metrics: { pods: app=web, cpu: 2m }
  - assert:
      apiVersion: autoscaling/v2beta2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: ScalingLimited, status: "True", reason: ScaleDownLimit }] }
    k8s: "<1.23"
  - assert:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: ScalingLimited, status: "True", reason: ScaleDownLimit }] }
    k8s: ">=1.23"
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 2 }, status: { readyReplicas: 2 } }
    timeout: 2m
