{{- if .Values.stable }}
apiVersion: v1
{{- else }}
apiVersion: v1beta1
{{- end }}
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  {{- with .Values.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    app: {{ .Release.Name }}
  ports:
    - port: 80
