about: v1beta1 CRDs warn from 1.19 and are gone from 1.22. v1 needs a schema.
steps:
  - apply: v1beta1.yaml
    expect:
      - { k8s: "<1.19", accepted: true, warning: false }
      - { k8s: ">=1.19, <1.22", accepted: true, warning: deprecated }
      - { k8s: ">=1.22", rejected: not served }
  - apply: v1.yaml
    expect: { accepted: true, warning: false }
