about: Answers that AdmissionReview v1beta1 let pass, and v1 refuses.
vars: { KIND: Mutating, REVIEW: ["${VERSION}"], POLICY: Fail, TIMEOUT: 10, PORT_OF_SERVICE: 443 }
cases:
  v1beta1: { vars: { VERSION: v1beta1 } }
  v1: { vars: { VERSION: v1 } }
steps:
  - apply: [../common/service.yaml, ../common/webhook.yaml]
  - serve: { service: hook, respond: { omit: [uid] } }
  - apply: ../common/config-map.yaml
    dry-run: true
    expect:
      - { case: v1beta1, accepted: true, called: uid not echoed }
      - { case: v1, rejected: expected response.uid }
  - serve: { service: hook, respond: { omit: [apiVersion, kind] } }
  - apply: ../common/config-map.yaml
    dry-run: true
    expect:
      - { case: v1beta1, accepted: true }
      - { case: v1, rejected: expected webhook response of admission.k8s.io/v1 }
  - serve: { service: hook, respond: { omit: [patchType], patch: [{ op: replace, path: /data/colour, value: blue }] } }
  - apply: ../common/config-map.yaml
    dry-run: true
    expect:
      - { case: v1beta1, accepted: changed data.colour }
      - { case: v1, rejected: not response.patchType }
