about: "`tolerance` is dropped with no warning at all while its feature gate is off."
k8s: ">=1.23"
profiles: [default, tolerance]
steps:
  - apply: hpa.yaml
    expect:
      - { profile: default, k8s: "<=1.34", dropped: tolerance }
      - { profile: default, k8s: "1.33..1.34", warning: false }
      - { profile: tolerance, accepted: true, dropped: false }
