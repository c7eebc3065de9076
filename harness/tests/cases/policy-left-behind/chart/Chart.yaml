apiVersion: v2
name: policy-left-behind
version: 1.1.0
