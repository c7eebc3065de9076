about: With no Service, nothing listening or no answer in time, `Fail` refuses the request and `Ignore` lets it pass.
vars: { KIND: Validating, REVIEW: [v1], TIMEOUT: 2, PORT_OF_SERVICE: 443 }
cases:
  fail: { vars: { POLICY: Fail } }
  ignore: { vars: { POLICY: Ignore } }
steps:
  - apply: ../common/webhook.yaml
  - apply: ../common/config-map.yaml
    dry-run: true
    expect: [{ case: fail, rejected: no such Service or port }, { case: ignore, accepted: true }]
  - apply: ../common/service.yaml
  - apply: ../common/config-map.yaml
    dry-run: true
    expect: [{ case: fail, rejected: nothing is listening }, { case: ignore, accepted: true }]
  - serve: { service: hook, respond: { delay: 1m } }
  - apply: ../common/config-map.yaml
    dry-run: true
    expect: [{ called: no answer in time }, { case: fail, rejected: timed out }, { case: ignore, accepted: true }]
