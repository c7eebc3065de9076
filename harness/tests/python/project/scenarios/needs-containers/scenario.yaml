about: Is skipped on the process backend.
requires: [containers]
steps:
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: settings } }
