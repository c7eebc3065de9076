about: An upgrade that changes a selector fails half done. Its rollback undoes the half that went through.
# Recorded for this version only. To add one, list it and run with --update.
k8s: "1.24"
steps:
  - helm: { install: chart }
    id: before
  - helm: { upgrade: chart, set: { app: site } }
    expect: { rejected: field is immutable, accepted: 'set data.app: "site"' }
  - helm: rollback
    expect: accepted
  - same-as: before
