apiVersion: v2
name: reinstall-blocked
version: 1.1.0
appVersion: "1.1.0"
