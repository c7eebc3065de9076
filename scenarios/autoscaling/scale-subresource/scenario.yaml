about: An HPA scales a custom resource named by its right group. Named by extensions/v1beta1, it is accepted and never scales.
vars:
  HPA:
    scaleTargetRef: { apiVersion: "${GROUP}", kind: DeploymentConfig, name: web }
    maxReplicas: 5
    metrics:
      - { type: External, external: { metric: { name: queue }, target: { type: AverageValue, averageValue: 10 } } }
cases:
  right: { vars: { GROUP: apps.example.com/v1, REPLICAS: 3 } }
  wrong: { vars: { GROUP: extensions/v1beta1, REPLICAS: 1 } }
steps:
  - apply: crd.yaml
  - apply:
      apiVersion: apps.example.com/v1
      kind: DeploymentConfig
      metadata: { name: web }
      spec: { replicas: 1 }
  - patch:
      apiVersion: apps.example.com/v1
      kind: DeploymentConfig
      metadata: { name: web }
      status: { replicas: 1, selector: app=web }
    subresource: status
  - metrics: { external: queue, value: 30 }
  - { apply: ../common/hpa-v2beta2.yaml, k8s: "<1.23" }
  - { apply: ../common/hpa-v2.yaml, k8s: ">=1.23" }
  - assert:
      apiVersion: autoscaling/v2beta2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: AbleToScale, status: "False", reason: FailedGetScale }] }
    k8s: "<1.23"
    case: wrong
    for: 500ms
  - assert:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      status: { conditions: [{ type: AbleToScale, status: "False", reason: FailedGetScale }] }
    k8s: ">=1.23"
    case: wrong
    for: 500ms
  - assert: { apiVersion: apps.example.com/v1, kind: DeploymentConfig, spec: { replicas: "${REPLICAS}" } }
  - get: { apiVersion: apps.example.com/v1, kind: DeploymentConfig, name: web }
    subresource: scale
    status: true
