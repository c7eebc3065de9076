{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: web
spec:
  selector: {}
  endpoints:
    - port: http
      intervall: 10s
{{- else }}
apiVersion: v1
kind: Service
metadata:
  name: metrics
spec:
  selector: { app: web }
  ports:
    - { port: 9090, targetPort: metrics }
{{- end }}
