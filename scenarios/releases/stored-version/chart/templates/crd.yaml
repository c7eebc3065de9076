apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    {{- range .Values.versions }}
    - name: {{ . }}
      served: true
      storage: {{ eq . (last $.Values.versions) }}
      schema:
        openAPIV3Schema: { type: object }
    {{- end }}
