{ apiVersion: v1, kind: Service, metadata: { name: second }, spec: { ports: [{ port: 443 }] } }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: ${NAMESPACE}
webhooks:
  - &first
    name: first.example.com
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: "${NAMESPACE}" } }
    clientConfig: { caBundle: "${CA_BUNDLE}", service: { namespace: "${NAMESPACE}", name: hook } }
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], scope: Namespaced }
    reinvocationPolicy: ${AGAIN}
    admissionReviewVersions: [v1]
    sideEffects: None
  - <<: *first
    name: second.example.com
    clientConfig: { caBundle: "${CA_BUNDLE}", service: { namespace: "${NAMESPACE}", name: second } }
    reinvocationPolicy: Never
