apiVersion: v1
kind: ConfigMap
metadata: { name: a, namespace: Team_A }
