{ apiVersion: example.com/v1, kind: Widget, metadata: { name: web }, spec: { size: large } }
