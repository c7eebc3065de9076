apiVersion: v2
name: namesakes
version: 1.1.0
