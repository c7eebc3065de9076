about: Changing only the apiVersion of a v2beta1 HPA leaves its metric with no target.
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: hpa.yaml
    expect:
      - rejected: spec.metrics[0].resource.target
