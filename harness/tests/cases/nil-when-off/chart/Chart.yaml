apiVersion: v2
name: nil-when-off
version: 1.0.0
