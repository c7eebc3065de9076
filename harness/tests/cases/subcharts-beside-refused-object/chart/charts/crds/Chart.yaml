apiVersion: v2
name: crds
version: 1.1.0
