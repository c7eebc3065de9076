apiVersion: v2
name: values-in-a-loop
version: 1.1.0
