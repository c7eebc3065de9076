apiVersion: v2
name: wrong-type-beside-a-rule
version: 1.1.0
