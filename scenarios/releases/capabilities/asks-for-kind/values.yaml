apiVersion: ""
