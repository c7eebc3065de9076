apiVersion: v2
name: subcharts-beside-refused-object
version: 1.1.0
