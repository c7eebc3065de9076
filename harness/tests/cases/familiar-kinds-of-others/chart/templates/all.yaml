apiVersion: serving.knative.dev/v1
kind: Service
metadata: { name: web }
---
apiVersion: projectcalico.org/v3
kind: NetworkPolicy
metadata: { name: web }
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: { name: web, finalizers: [resources-finalizer.argocd.argoproj.io] }
