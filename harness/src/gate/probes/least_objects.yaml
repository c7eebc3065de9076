# The least that a server takes of the kinds whose schemas do not say so. A workload's pod template is the Pod's.
Pod:
  spec: &pod { containers: [{ name: main, image: example.com/main }] }
Deployment: &workload
  spec:
    selector: { matchLabels: { app: generated } }
    template: { metadata: { labels: { app: generated } }, spec: *pod }
DaemonSet: *workload
ReplicaSet: *workload
StatefulSet: *workload
Job:
  spec: &job { template: { spec: { <<: *pod, restartPolicy: Never } } }
CronJob:
  spec: { schedule: "0 0 * * *", jobTemplate: { spec: *job } }
Service:
  spec: { ports: [{ name: http, port: 80 }] }
PersistentVolumeClaim:
  spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
Ingress:
  spec: { rules: [{ host: example.com }] }
