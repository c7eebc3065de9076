apiVersion: v2
name: familiar-kinds-of-others
version: 1.1.0
