about: The real HPA controller follows each kind of metric from one pod up to three, and back down.
vars:
  REQUESTS: { cpu: 10m, memory: 8Mi }
  HPA:
    scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
    maxReplicas: 5
    metrics: ["${METRIC}"]
cases:
  cpu:
    vars:
      METRIC: { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 100 } } }
      HIGH: { pods: app=web, cpu: 30m }
      LOW: { pods: app=web, cpu: 6m }
  memory:
    vars:
      METRIC: { type: Resource, resource: { name: memory, target: { type: AverageValue, averageValue: 4Mi } } }
      HIGH: { pods: app=web, container: web, memory: 12Mi }
      LOW: { pods: app=web, container: web, memory: 3Mi }
  custom:
    vars:
      METRIC: { type: Pods, pods: { metric: { name: rps }, target: { type: AverageValue, averageValue: 10 } } }
      HIGH: { pods: app=web, name: rps, value: 30 }
      LOW: { pods: app=web, name: rps, value: 6 }
  object:
    vars:
      METRIC:
        type: Object
        object:
          describedObject: { apiVersion: v1, kind: Service, name: web }
          metric: { name: hits }
          target: { type: AverageValue, averageValue: 1k, value: 1k }
      HIGH: { object: Service/web, name: hits, value: 3k }
      LOW: { object: Service/web, name: hits, value: 600 }
  external:
    vars:
      METRIC:
        type: External
        external:
          metric: { name: queue, selector: { matchLabels: { q: orders } } }
          target: { type: AverageValue, averageValue: 10 }
      HIGH: [{ external: queue, labels: { q: orders }, value: 30 }, { external: queue, labels: { q: mail }, value: 900 }]
      LOW: { external: queue, labels: { q: orders }, value: 6 }
steps:
  - apply: ../common/deployment.yaml
  - { apply: ../common/hpa-v2beta2.yaml, k8s: "<1.23" }
  - { apply: ../common/hpa-v2.yaml, k8s: ">=1.23" }
  - metrics: ${HIGH}
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 3 }, status: { readyReplicas: 3 } }
    timeout: 2m
    for: 500ms
  - metrics: ${LOW}
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 1 }, status: { readyReplicas: 1 } }
    timeout: 2m
