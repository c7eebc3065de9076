about: "`behavior` is silently dropped on 1.17. Later servers keep it and fill in the direction that was left out."
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: hpa.yaml
    expect:
      - { k8s: "<1.18", dropped: spec.behavior }
      - { k8s: ">=1.18", accepted: true, dropped: false }
