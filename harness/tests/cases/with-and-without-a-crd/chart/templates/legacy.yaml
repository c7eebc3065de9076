{{- if .Values.legacy }}
apiVersion: monitoring.coreos.com/v1alpha1
kind: ServiceMonitor
metadata:
  name: legacy
spec: { selector: {} }
{{- end }}
