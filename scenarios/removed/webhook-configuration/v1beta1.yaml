apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingWebhookConfiguration
metadata:
  name: old
webhooks:
  - name: old.example.com
    clientConfig:
      service: { namespace: "${NAMESPACE}", name: hook }
    rules:
      - { apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE] }
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingWebhookConfiguration
metadata:
  name: old
webhooks:
  - name: old.example.com
    clientConfig:
      service: { namespace: "${NAMESPACE}", name: hook }
    rules:
      - { apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE] }
