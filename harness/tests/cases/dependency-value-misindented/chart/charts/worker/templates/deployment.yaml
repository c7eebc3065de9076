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
      {{- with .Values.hostAliases }}
      hostAliases:
        {{ toYaml . }}
      {{- end }}
      containers:
        - name: app
          image: example.com/app:1
