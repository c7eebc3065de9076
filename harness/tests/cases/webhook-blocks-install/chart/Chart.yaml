apiVersion: v2
name: webhook-blocks-install
version: 1.1.0
