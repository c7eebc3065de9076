about: Once a CRD has stored a new version, the release that lacks it cannot be rolled back to.
steps:
  - helm: { install: chart }
  - helm: { upgrade: chart, set: { versions: [v1alpha1, v1] } }
    expect: accepted
  - helm: rollback
    expect: { rejected: storedVersions }
