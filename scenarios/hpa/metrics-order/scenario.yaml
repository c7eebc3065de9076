about: Servers that store HPAs as v1 give CPU back last, so a GitOps tool sees a difference for good.
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: hpa.yaml
    expect: { accepted: true, dropped: false }
