about: An operator runs under its own manifests' account. The call that its Role forbids is shown with the rule it lacks.
cases:
  lacks-patch: { vars: { VERBS: [list] } }
  has-patch: { vars: { VERBS: [list, patch] } }
steps:
  - apply: operator.yaml
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: guest, labels: { greet: me } } }
  - serve:
      workload: Deployment/greeter
      command: [python3, -B, greeter.py]
      env: { PYTHONPATH: ../common }
      until: exit
    expect:
      - { case: lacks-patch, rejected: "verbs: [patch]" }
      - { case: has-patch, accepted: true }
  - assert: { apiVersion: v1, kind: ConfigMap, metadata: { name: guest }, data: { greeting: "hello from ${NAMESPACE}" } }
    case: has-patch
