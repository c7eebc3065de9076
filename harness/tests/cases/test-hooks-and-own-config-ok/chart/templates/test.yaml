apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-test
  annotations:
    helm.sh/hook: test
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test-{{ randAlpha 5 | lower }}
  annotations:
    helm.sh/hook: test-success
spec:
  containers:
    - name: test
      image: example.com/test:1
      envFrom:
        - configMapRef:
            name: {{ .Release.Name }}-test
