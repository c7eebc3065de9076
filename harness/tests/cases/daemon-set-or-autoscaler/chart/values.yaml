daemonSet: false
autoscaling: false
