apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  automountServiceAccountToken: false
  containers:
    - name: web
      image: busybox:1.35
      securityContext: { readOnlyRootFilesystem: true }
