about: Ingress moves to networking.k8s.io/v1 in 1.19, with a new layout, and leaves both beta groups in 1.22.
steps:
  - apply: v1beta1.yaml
    expect:
      - { k8s: "<1.19", accepted: true, warning: false }
      - { k8s: ">=1.19, <1.22", accepted: true, warning: deprecated }
      - { k8s: ">=1.22", rejected: not served }
  - apply: v1.yaml
    expect:
      - { k8s: "<1.19", rejected: not served }
      - { k8s: ">=1.19", accepted: true, warning: false }
