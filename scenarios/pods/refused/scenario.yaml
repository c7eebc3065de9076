about: The simulated node refuses the pods that a kubelet refuses, for the same reasons, and tries them again.
steps:
  - apply: pods.yaml
  - assert: states.yaml
    for: 1s
    timeout: 2m
  - assert:
      apiVersion: v1
      kind: Pod
      metadata: { name: startup }
      status: { phase: Running, containerStatuses: [{ started: false, ready: false }] }
    k8s: ">=1.18"
    timeout: 2m
  - apply: { apiVersion: v1, kind: Secret, metadata: { name: late } }
  - assert:
      - { apiVersion: v1, kind: Pod, metadata: { name: env-object }, status: { containerStatuses: [ready: true] } }
      - { apiVersion: v1, kind: Pod, metadata: { name: volume-object }, status: { containerStatuses: [ready: true] } }
    timeout: 3m
