{{- if .Values.extra }}
{{- range .Values.names }}
apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Values.extra }} }
{{- end }}
{{- end }}
