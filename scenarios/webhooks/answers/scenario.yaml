about: A webhook allows, denies, patches and warns. Its warnings reach the client from 1.19.
vars: { KIND: Mutating, REVIEW: [v1], POLICY: Fail, TIMEOUT: 10, PORT_OF_SERVICE: 443 }
steps:
  - apply: [../common/service.yaml, ../common/webhook.yaml]
  - serve: { service: hook, respond: { deny: red is not allowed } }
  - apply: ../common/config-map.yaml
    expect: { rejected: red is not allowed, called: denied }
  - serve: { service: hook, respond: { status: 503 } }
  - apply: ../common/config-map.yaml
    expect: { rejected: failed calling webhook, called: HTTP 503 }
  - serve: { service: hook, respond: { body: not JSON } }
  - apply: ../common/config-map.yaml
    expect: { rejected: failed calling webhook }
  - serve:
      service: hook
      respond:
        warnings: [red is going out of fashion]
        patch: [{ op: replace, path: /data/colour, value: blue }]
  - apply: ../common/config-map.yaml
    expect:
      - { accepted: true, called: 'set data.colour: "blue"' }
      - { k8s: ">=1.19", warning: out of fashion }
  - delete: ../common/config-map.yaml
    expect: not-called
