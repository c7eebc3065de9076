apiVersion: v1
kind: Service
metadata: { name: hook }
spec:
  ports: [{ port: 443 }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ${NAMESPACE}
webhooks:
  - name: hook.example.com
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: "${NAMESPACE}" } }
    clientConfig:
      caBundle: ${CA_BUNDLE}
      service: { namespace: "${NAMESPACE}", name: hook }
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], scope: Namespaced }
    admissionReviewVersions: [v1]
    sideEffects: None
