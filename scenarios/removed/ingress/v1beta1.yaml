apiVersion: extensions/v1beta1
kind: Ingress
metadata:
  name: oldest
spec:
  rules:
    - http:
        paths:
          - path: /
            backend: { serviceName: web, servicePort: 80 }
---
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
metadata:
  name: old
spec:
  rules:
    - http:
        paths:
          - path: /
            backend: { serviceName: web, servicePort: 80 }
