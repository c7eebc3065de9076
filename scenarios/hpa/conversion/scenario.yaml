about: An HPA written through one version and read through each. What a version has no field for, it keeps in annotations.
cases:
  from-v1: { vars: { FILE: v1.yaml } }
  from-v2beta1: { vars: { FILE: v2beta1.yaml }, k8s: "<=1.24" }
  from-v2beta2: { vars: { FILE: v2.yaml, API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  from-v2: { vars: { FILE: v2.yaml, API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: ${FILE}
    expect: accepted
  - get: { apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, name: web }
  - get: { apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, name: web }
    k8s: "<=1.24"
  - get: { apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, name: web }
    k8s: "<=1.25"
  - get: { apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, name: web }
    k8s: ">=1.23"
