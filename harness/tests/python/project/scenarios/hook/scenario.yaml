about: Fails, since its snapshot is of a webhook that allowed the request.
steps:
  - apply: webhook.yaml
  - serve: { service: hook, respond: { deny: not today } }
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: settings } }
