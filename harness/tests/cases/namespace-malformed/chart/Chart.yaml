apiVersion: v2
name: namespace-malformed
version: 1.1.0
