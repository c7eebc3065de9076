apiVersion: v2
name: made-up-values-ok
version: 1.0.0
