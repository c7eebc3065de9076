about: The v1 CPU field in a v2 object is dropped, and the default of 80% takes its place. Before 1.25 nothing warns.
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: hpa.yaml
    expect:
      - { accepted: true, dropped: targetCPUUtilizationPercentage }
      - { k8s: "<1.25", case: v2, warning: false }
      - { k8s: ">=1.25", warning: unknown field }
  - assert:
      apiVersion: autoscaling/v1
      kind: HorizontalPodAutoscaler
      spec: { targetCPUUtilizationPercentage: 80 }
