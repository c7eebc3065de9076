apiVersion: v2
name: dependency-value-misindented
version: 1.0.0
dependencies:
  - name: worker
    alias: jobs
    version: 1.0.0
    condition: jobs.enabled
