about: Pods, Object and External metrics, and how the older versions spell them.
cases:
  v2beta2: { vars: { API: autoscaling/v2beta2 }, k8s: "<=1.25" }
  v2: { vars: { API: autoscaling/v2 }, k8s: ">=1.23" }
steps:
  - apply: hpa.yaml
    expect: { accepted: true, dropped: false }
  - get: { apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, name: web }
  - get: { apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, name: web }
    k8s: "<=1.24"
