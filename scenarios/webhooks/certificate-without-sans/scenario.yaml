about: A certificate with only a Common Name is refused from 1.19.
vars: { KIND: Validating, REVIEW: [v1], POLICY: Fail, TIMEOUT: 10, PORT_OF_SERVICE: 443 }
steps:
  - apply: [../common/service.yaml, ../common/webhook.yaml]
  - serve: { service: hook, respond: allow, certificate: without-sans }
  - apply: ../common/config-map.yaml
    expect:
      - { k8s: "<1.19", accepted: true, called: true }
      - { k8s: ">=1.19", rejected: certificate refused, not-called: true }
