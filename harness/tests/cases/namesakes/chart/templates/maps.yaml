{{- range list .Release.Namespace "other" }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings, namespace: {{ . }} }
data: { "a b": c }
{{- end }}
