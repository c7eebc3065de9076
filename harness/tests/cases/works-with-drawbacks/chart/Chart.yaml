apiVersion: v2
name: works-with-drawbacks
version: 1.1.0
appVersion: "1.1.0"
