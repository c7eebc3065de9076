about: A v2 object is stored as v1, and comes back with less than was sent.
steps:
  - serve: { service: hook, command: [python3, -B, convert.py], env: { PYTHONPATH: ../common } }
  - apply: [../common/service.yaml, crd.yaml]
  - apply: { apiVersion: example.com/v2, kind: Widget, metadata: { name: web }, spec: { colours: [red, blue] } }
    expect: { accepted: true, dropped: "spec.colours[1]", called: from example.com/v2 to example.com/v1 }
  - get: { apiVersion: example.com/v1, kind: Widget, name: web }
    expect: not-called
