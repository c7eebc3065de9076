apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: policy
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-weight: "-1" }
webhooks:
  - name: policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: { url: "https://127.0.0.1:1/check" }
    objectSelector: { matchLabels: { checked: "yes" } }
    rules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps] }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wait
  annotations: { helm.sh/hook: pre-install }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: wait, image: wait }] } } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings, labels: { checked: "yes" } }
