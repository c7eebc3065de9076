apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ port: 443 }] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: web }
webhooks:
  - name: web.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [limitranges] }]
    clientConfig: { service: { name: web, namespace: {{ .Release.Namespace }} } }
---
apiVersion: v1
kind: LimitRange
metadata: { name: web, annotations: { helm.sh/hook: post-install } }
