apiVersion: v2
name: references-hold
version: 1.1.0
appVersion: "1.1.0"
