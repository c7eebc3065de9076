apiVersion: batch/v1
kind: CronJob
metadata:
  name: new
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
