# Named for the namespace and confined to it, which lets these scenarios run side by side.
apiVersion: admissionregistration.k8s.io/v1
kind: ${KIND}WebhookConfiguration
metadata:
  name: ${NAMESPACE}
webhooks:
  - name: hook.example.com
    namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: "${NAMESPACE}" } }
    clientConfig:
      caBundle: ${CA_BUNDLE}
      service: { namespace: "${NAMESPACE}", name: hook, port: "${PORT_OF_SERVICE}" }
    rules:
      - { apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], scope: Namespaced }
    admissionReviewVersions: ${REVIEW}
    failurePolicy: ${POLICY}
    timeoutSeconds: ${TIMEOUT}
    sideEffects: None
