apiVersion: v2
name: named-after-chart
version: 1.0.0
