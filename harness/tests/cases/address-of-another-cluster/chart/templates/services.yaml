apiVersion: v1
kind: Service
metadata: { name: six }
spec: { ipFamilies: [IPv6], ports: [{ port: 80 }] }
---
apiVersion: v1
kind: Service
metadata: { name: dns }
spec: { clusterIP: 172.20.0.10, ports: [{ port: 53 }] }
---
apiVersion: v1
kind: Service
metadata: { name: taken }
spec: { clusterIP: 10.96.0.1, ports: [{ port: 53 }] }
