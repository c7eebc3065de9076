about: An upgrade that changes a selector fails half done. Its rollback undoes the half that went through.
steps:
  - helm: { install: chart }
    id: before
  - helm: { upgrade: chart, set: { app: site } }
    expect: { rejected: field is immutable, accepted: 'set data.app: "site"' }
  - helm: rollback
    expect: accepted
  - same-as: before
