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
      name: a
    - port: 81
      name: b
      {{- with .Values.metrics }}
      nodePort: {{ . }}
      {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec:
  {{- with .Values.className }}
  ingressClassName: {{ . }}
  {{- end }}
  defaultBackend: { service: { name: web, port: { number: 80 } } }
---
apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  containers:
    - name: web
      image: web
      {{- with .Values.trace }}
      env: [{ name: TRACE, value: {{ . }} }]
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
