apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: client
      image: busybox:1.35
      # The Service's rules may reach the node a moment after the pod does.
      command: [sh, -c, "until timeout 3 wget -qO /dev/termination-log web.${NAMESPACE}.svc.cluster.local; do sleep 1; done"]
