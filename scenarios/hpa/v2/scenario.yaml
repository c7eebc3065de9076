about: autoscaling/v2 arrives in 1.23.
steps:
  - apply: hpa.yaml
    expect:
      - { k8s: "<1.23", rejected: not served }
      - { k8s: ">=1.23", accepted: true, warning: false, dropped: false }
