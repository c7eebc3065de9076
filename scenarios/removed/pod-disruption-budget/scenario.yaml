about: PodDisruptionBudget moves to policy/v1 in 1.21, and leaves v1beta1 in 1.25.
steps:
  - apply: v1beta1.yaml
    expect:
      - { k8s: "<1.21", accepted: true, warning: false }
      - { k8s: ">=1.21, <1.25", accepted: true, warning: deprecated }
      - { k8s: ">=1.25", rejected: not served }
  - apply: v1.yaml
    expect:
      - { k8s: "<1.21", rejected: not served }
      - { k8s: ">=1.21", accepted: true, warning: false }
