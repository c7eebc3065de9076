apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  maxBytes: {{ .Values.maxBytes | quote }}
