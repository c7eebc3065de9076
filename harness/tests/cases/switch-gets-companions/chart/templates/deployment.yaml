apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      {{- if .Values.tls.enabled }}
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.tls.secretName }}
      {{- end }}
      containers:
        - name: app
          image: example.com/app:1
          {{- if .Values.proxy.enabled }}
          environment:
            - name: PROXY
              value: {{ required "give proxy.address" .Values.proxy.address }}
          {{- end }}
