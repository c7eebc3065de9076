apiVersion: v2
name: test-hooks-and-own-config-ok
version: 1.0.0
