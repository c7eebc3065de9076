apiVersion: v2
name: address-of-another-cluster
version: 1.1.0
