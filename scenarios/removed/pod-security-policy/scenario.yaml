about: PodSecurityPolicy warns from 1.21 and is gone from 1.25, with no successor.
steps:
  - apply: v1beta1.yaml
    expect:
      - { k8s: "<1.21", accepted: true, warning: false }
      - { k8s: ">=1.21, <1.25", accepted: true, warning: deprecated }
      - { k8s: ">=1.25", rejected: not served }
