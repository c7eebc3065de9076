apiVersion: v2
name: hook-fails-beside-refused-object
version: 1.1.0
