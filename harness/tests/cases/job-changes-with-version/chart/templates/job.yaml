apiVersion: batch/v1
kind: Job
metadata: { name: migrate }
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{ name: a, image: "example.com/app:{{ .Chart.Version }}" }]
