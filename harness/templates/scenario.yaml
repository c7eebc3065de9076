# yaml-language-server: $schema=../../.kubecompat/scenario.schema.json
about: A Deployment is accepted and gets a ready pod. Put your own objects in its place.
steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec:
            containers: [{ name: web, image: example.com/web:1 }]
  - assert: { apiVersion: apps/v1, kind: Deployment, metadata: { name: web }, status: { readyReplicas: 1 } }
