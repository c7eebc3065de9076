apiVersion: serving.knative.dev/v1
kind: Service
metadata: { name: web }
---
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata: { name: web }
