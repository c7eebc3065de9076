apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: ${NAMESPACE}
webhooks:
  - name: hook.example.com
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: "${NAMESPACE}" } }
    clientConfig: { caBundle: "${CA_BUNDLE}", service: { namespace: "${NAMESPACE}", name: hook } }
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced }
    admissionReviewVersions: [v1]
    sideEffects: None
