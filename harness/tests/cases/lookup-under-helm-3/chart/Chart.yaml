apiVersion: v2
name: lookup-under-helm-3
version: 1.1.0
