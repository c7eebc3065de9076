apiVersion: v2
name: second-crd-rejected
version: 1.1.0
