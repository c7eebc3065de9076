apiVersion: v2
name: switch-gets-companions
version: 1.0.0
