apiVersion: v2
name: random-password-beside-refused-object
version: 1.1.0
