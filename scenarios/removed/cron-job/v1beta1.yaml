apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: old
spec:
  schedule: "0 3 * * *"
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - { name: report, image: "example.com/report:1" }
