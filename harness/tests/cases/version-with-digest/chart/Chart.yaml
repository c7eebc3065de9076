apiVersion: v2
name: version-with-digest
version: 1.0.0
