apiVersion: v2
name: charts
version: 1.1.0
