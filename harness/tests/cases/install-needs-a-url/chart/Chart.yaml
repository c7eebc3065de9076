apiVersion: v2
name: install-needs-a-url
version: 1.1.0
