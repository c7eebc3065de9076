about: A dry run calls a webhook that has no side effects on one, and is refused by one that does not say so.
cases:
  none-on-dry-run: { vars: { API: v1, EFFECTS: NoneOnDryRun } }
  unknown: { vars: { API: v1beta1, EFFECTS: Unknown }, k8s: "<1.22" }
steps:
  - apply: [../common/service.yaml, webhook.yaml]
  - serve: { service: hook, respond: allow }
  - apply: ../common/config-map.yaml
    dry-run: true
    expect:
      - { case: none-on-dry-run, accepted: true, called: dry run }
      - { case: unknown, rejected: does not support dry run, not-called: true }
  - apply: ../common/config-map.yaml
    expect: { accepted: true, called: true, not-called: dry run }
