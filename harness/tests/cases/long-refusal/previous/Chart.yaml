apiVersion: v2
name: long-refusal
version: 1.0.0
