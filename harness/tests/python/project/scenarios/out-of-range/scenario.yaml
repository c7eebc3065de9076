about: Is not meant for the version of the matrix.
k8s: "<1.30"
steps:
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: settings } }
