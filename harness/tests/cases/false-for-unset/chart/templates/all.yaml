apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  type: NodePort
  ports:
    - port: 80
      {{- with .Values.nodePort }}
      nodePort: {{ . }}
      {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: web }
data:
  mode: plain
  {{- with .Values.debug }}
  debug: {{ . }}
  {{- end }}
