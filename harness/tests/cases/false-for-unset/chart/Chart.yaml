apiVersion: v2
name: false-for-unset
version: 1.1.0
