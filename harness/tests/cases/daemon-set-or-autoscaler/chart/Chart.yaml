apiVersion: v2
name: daemon-set-or-autoscaler
version: 1.1.0
