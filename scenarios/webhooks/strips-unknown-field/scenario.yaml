about: A real program mutates pods, and silently strips the field that it does not know.
steps:
  - apply: [../common/service.yaml, webhook.yaml]
  - serve: { service: hook, command: [python3, -B, webhook.py], env: { PYTHONPATH: ../common } }
  - apply: pod.yaml
    dry-run: true
    expect: { accepted: true, dropped: securityContext, called: uid echoed }
