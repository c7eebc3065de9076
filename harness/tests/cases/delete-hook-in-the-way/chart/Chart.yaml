apiVersion: v2
name: delete-hook-in-the-way
version: 1.1.0
