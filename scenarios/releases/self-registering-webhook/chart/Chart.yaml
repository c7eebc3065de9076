apiVersion: v2
name: injector
version: 1.0.0
