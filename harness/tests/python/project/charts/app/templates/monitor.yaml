apiVersion: monitoring.example.com/v1
kind: Monitor
metadata:
  name: web
