about: A webhook that names a port which its Service lacks is never called, though its program is up.
vars: { KIND: Validating, REVIEW: [v1], POLICY: Fail, TIMEOUT: 10, PORT_OF_SERVICE: 8443 }
steps:
  - apply: [../common/service.yaml, ../common/webhook.yaml]
  - serve: { service: hook, respond: allow }
  - apply: ../common/config-map.yaml
    expect: { rejected: no such Service or port, not-called: true }
