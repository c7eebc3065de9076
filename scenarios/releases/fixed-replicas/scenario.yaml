about: A chart fixes `replicas` beside an HPA. On an upgrade Helm 3 resets the HPA's count, and Helm 4 refuses to.
steps:
  - helm: { install: chart }
  - metrics: { pods: app=web, cpu: 30m }
  - apply: hpa.yaml
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 3 }, status: { readyReplicas: 3 } }
    timeout: 2m
  # With the HPA gone, the count is sure to be 3 when Helm writes.
  - delete: hpa.yaml
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 3 }, status: { readyReplicas: 3 } }
    timeout: 2m
    for: 500ms
  - helm: { upgrade: chart }
    expect:
      - { helm: 3, accepted: "set spec.replicas: 1 (was 3)" }
      # Before 1.22 the scale subresource records no manager, so there is nobody to conflict with.
      - { helm: 4, k8s: "<1.22", accepted: "set spec.replicas: 1 (was 3)" }
      - { helm: 4, k8s: ">=1.22", rejected: a field belongs to another manager }
