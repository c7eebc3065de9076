apiVersion: v2
name: with-and-without-a-crd
version: 1.1.0
appVersion: "1.1.0"
