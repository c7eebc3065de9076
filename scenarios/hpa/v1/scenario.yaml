about: autoscaling/v1 is served everywhere, with no warning.
steps:
  - apply: hpa.yaml
    expect: { accepted: true, warning: false, dropped: false }
