apiVersion: v2
name: daemon-set-fits-no-node
version: 1.1.0
