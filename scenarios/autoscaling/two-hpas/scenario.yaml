about: Two HPAs on one workload. Older controllers let them fight; from 1.26 the controller notices and does nothing.
vars:
  REQUESTS: { cpu: 10m }
steps:
  - apply: ../common/deployment.yaml
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 1 }, status: { readyReplicas: 1 } }
    timeout: 2m
  - apply: hpas.yaml
  - assert: { apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, status: { conditions: [{ reason: AmbiguousSelector }] } }
    k8s: ">=1.26"
    count: 2
  - metrics: { pods: app=web, cpu: 30m }
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 1 } }
    k8s: ">=1.26"
    for: 1s
  - assert:
      - { apiVersion: v1, kind: Event, reason: SuccessfulRescale, involvedObject: { name: eager } }
      - { apiVersion: v1, kind: Event, reason: SuccessfulRescale, involvedObject: { name: thrifty } }
    k8s: "<1.26"
    timeout: 2m
