about: autoscaling/v2beta2 warns from 1.23 and is gone from 1.26.
steps:
  - apply: hpa.yaml
    expect:
      - { k8s: "<1.23", accepted: true, warning: false }
      - { k8s: ">=1.23, <1.26", accepted: true, warning: deprecated }
      - { k8s: ">=1.26", rejected: not served }
