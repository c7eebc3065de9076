about: A ContainerResource metric is refused until its feature gate is on by default, in 1.27.
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: hpa.yaml
    expect:
      - { k8s: "<1.27", rejected: true }
      - { k8s: ">=1.27", accepted: true, dropped: false }
