about: The server sends the first of `admissionReviewVersions` that it knows, not the newest.
vars: { KIND: Validating, POLICY: Fail, TIMEOUT: 10, PORT_OF_SERVICE: 443 }
cases:
  v1-first: { vars: { REVIEW: [v2, v1, v1beta1], SENT: v1 } }
  v1beta1-first: { vars: { REVIEW: [v1beta1, v1], SENT: v1beta1 } }
steps:
  - apply: [../common/service.yaml, ../common/webhook.yaml]
  - serve: { service: hook, respond: allow }
  - apply: ../common/config-map.yaml
    expect: { accepted: true, called: "(review ${SENT})" }
