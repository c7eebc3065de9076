apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: new
webhooks:
  - name: new.example.com
    clientConfig:
      service: { namespace: "${NAMESPACE}", name: hook }
    rules:
      - { apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE] }
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: new
webhooks:
  - name: new.example.com
    clientConfig:
      service: { namespace: "${NAMESPACE}", name: hook }
    rules:
      - { apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE] }
    sideEffects: None
    admissionReviewVersions: [v1]
