apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: { helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded }
spec:
  template:
    spec:
      restartPolicy: Never
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: job
          image: example.com/app:1
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          envFrom: [configMapRef: { name: settings }]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: clean-up
  annotations: { helm.sh/hook: post-delete }
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: job
          image: example.com/app:1
          envFrom: [configMapRef: { name: settings }]
---
apiVersion: v1
kind: Pod
metadata:
  name: undo
  annotations: { helm.sh/hook: pre-rollback }
spec:
  restartPolicy: Never
  containers: [{ name: job, image: example.com/app:1, envFrom: [secretRef: { name: absent }] }]
