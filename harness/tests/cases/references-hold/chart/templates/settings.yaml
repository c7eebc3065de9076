apiVersion: v1
kind: Secret
metadata:
  name: settings-{{ .Chart.Version }}
