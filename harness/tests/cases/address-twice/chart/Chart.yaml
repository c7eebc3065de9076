apiVersion: v2
name: address-twice
version: 1.1.0
