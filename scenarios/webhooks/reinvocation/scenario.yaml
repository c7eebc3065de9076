about: A second webhook undoes the first one's patch. Only with `IfNeeded` is the first called again, and has the last word.
cases:
  never: { vars: { AGAIN: Never, LAST: green } }
  if-needed: { vars: { AGAIN: IfNeeded, LAST: blue } }
steps:
  - apply: [../common/service.yaml, webhooks.yaml]
  - serve: { service: hook, respond: { patch: [{ op: replace, path: /data/colour, value: blue }] } }
  - serve: { service: second, respond: { patch: [{ op: replace, path: /data/colour, value: green }] } }
  - apply: ../common/config-map.yaml
    expect: { accepted: '-> "${LAST}"' }
