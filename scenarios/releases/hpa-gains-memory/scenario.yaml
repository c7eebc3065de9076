about: A chart's HPA moves from v1 to v2beta2 and gains a memory target. Old values scale as before, and a rollback restores them.
k8s: "<=1.25"
steps:
  - helm: { install: old, values: [values.yaml] }
  - metrics: { pods: app=web, cpu: 20m, memory: 24Mi }
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 2 }, status: { readyReplicas: 2 } }
    timeout: 2m
    id: before
  - helm: { upgrade: new, values: [values.yaml] }
    expect: accepted
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 2 }, status: { readyReplicas: 2 } }
    timeout: 2m
    for: 500ms
  - helm: rollback
    expect: accepted
  - same-as: before
  - helm: { upgrade: new, reuse-values: true, set: { targetMemoryUtilizationPercentage: 100 } }
    expect: accepted
  - assert: { apiVersion: apps/v1, kind: Deployment, spec: { replicas: 3 }, status: { readyReplicas: 3 } }
    timeout: 2m
  # Helm 3 rolls back by a patch through v1, which leaves the memory target behind in its annotation.
  - helm: { rollback: 1 }
    expect: accepted
  - get: { apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, name: web }
    expect: { helm: 3, accepted: '"name":"memory"' }
