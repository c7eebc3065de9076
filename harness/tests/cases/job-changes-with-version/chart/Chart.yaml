apiVersion: v2
name: job-changes-with-version
version: 1.1.0
