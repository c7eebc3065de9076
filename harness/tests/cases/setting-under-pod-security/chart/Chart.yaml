apiVersion: v2
name: setting-under-pod-security
version: 1.1.0
