apiVersion: v2
name: hooks-out-of-order
version: 1.1.0
appVersion: "1.1.0"
