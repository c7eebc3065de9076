apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: new
spec:
  rules:
    - http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: web, port: { number: 80 } }
