apiVersion: v2
name: own-crd-misspelt
version: 1.1.0
