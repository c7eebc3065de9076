apiVersion: v1
kind: ConfigMap
metadata: { name: limits }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: limits
  annotations: { helm.sh/resource-policy: keep }
spec:
  paramKind: { apiVersion: v1, kind: ConfigMap }
  matchConstraints:
    resourceRules: [{ operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs] }]
  validations: [expression: "true"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: limits
  annotations: { helm.sh/resource-policy: keep }
spec:
  policyName: limits
  validationActions: [Deny]
  paramRef:
    name: limits
    namespace: {{ .Release.Namespace }}
    parameterNotFoundAction: Deny
