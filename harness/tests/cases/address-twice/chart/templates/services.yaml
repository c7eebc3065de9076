{{- range list "a" "b" }}
---
apiVersion: v1
kind: Service
metadata: { name: {{ . }} }
spec: { clusterIP: 10.96.0.53, ports: [{ port: 53 }] }
{{- end }}
