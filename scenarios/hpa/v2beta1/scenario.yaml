about: autoscaling/v2beta1 warns from 1.22 and is gone from 1.25.
steps:
  - apply: hpa.yaml
    expect:
      - { k8s: "<1.22", accepted: true, warning: false }
      - { k8s: ">=1.22, <1.25", accepted: true, warning: deprecated }
      - { k8s: ">=1.25", rejected: not served }
  - get: { apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, name: web }
    k8s: "<1.25"
