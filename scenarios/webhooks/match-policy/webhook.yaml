apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ${NAMESPACE}
webhooks:
  - name: hook.example.com
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: "${NAMESPACE}" } }
    clientConfig: { caBundle: "${CA_BUNDLE}", service: { namespace: "${NAMESPACE}", name: hook } }
    rules:
      - apiGroups: [autoscaling]
        apiVersions: [v1]
        resources: [horizontalpodautoscalers]
        operations: [CREATE]
        scope: Namespaced
    matchPolicy: ${MATCH}
    admissionReviewVersions: [v1]
    sideEffects: None
