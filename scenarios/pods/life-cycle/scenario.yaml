about: Pods become ready, Jobs finish, claims bind and deletions complete, on a simulated node as on a real one.
steps:
  - apply: workloads.yaml
  - assert:
      - { apiVersion: apps/v1, kind: DaemonSet, metadata: { name: agent }, status: { numberReady: 1 } }
      - { apiVersion: apps/v1, kind: StatefulSet, metadata: { name: db }, status: { readyReplicas: 1 } }
      - { apiVersion: v1, kind: PersistentVolumeClaim, spec: { storageClassName: standard }, status: { phase: Bound } }
      - { apiVersion: batch/v1, kind: Job, metadata: { name: once }, status: { succeeded: 1 } }
    timeout: 2m
  - delete: workloads.yaml
  - absent: { apiVersion: v1, kind: Pod }
    timeout: 2m
