about: A real pod calls another through a Service, by its name in the cluster's DNS.
requires: [containers]
# It can be recorded only on kind. To add a version, list it and run with --update.
k8s: "1.23, 1.25, 1.34"
steps:
  - apply: server.yaml
  - assert: { apiVersion: apps/v1, kind: Deployment, metadata: { name: web }, status: { readyReplicas: 1 } }
    timeout: 2m
  - apply: client.yaml
  - assert:
      apiVersion: v1
      kind: Pod
      metadata: { name: client }
      status: { containerStatuses: [{ state: { terminated: { exitCode: 0, message: hello } } }] }
    timeout: 2m
