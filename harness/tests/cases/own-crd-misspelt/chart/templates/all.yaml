apiVersion: exmaple.com/v1
kind: Widget
metadata: { name: a }
---
apiVersion: example.com/v1
kind: Wigdet
metadata: { name: b }
