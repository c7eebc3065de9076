apiVersion: v2
name: pods-cannot-start
version: 1.1.0
appVersion: "1.1.0"
