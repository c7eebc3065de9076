about: A v1 HPA is applied again with CPU plus memory. Its CPU target survives, and v1 readers still see it.
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: cpu.yaml
  - apply: cpu-and-memory.yaml
    expect: accepted
  - assert:
      apiVersion: ${API}
      kind: HorizontalPodAutoscaler
      spec:
        metrics:
          - resource: { name: cpu, target: { averageUtilization: 60 } }
          - resource: { name: memory, target: { averageUtilization: 70 } }
  - get: { apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, name: web }
