apiVersion: v2
name: templates
version: 1.1.0
