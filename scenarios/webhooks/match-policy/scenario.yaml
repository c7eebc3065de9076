about: A webhook for autoscaling/v1 sees a v2 HPA, converted, under `Equivalent`. Under `Exact` the HPA slips past it.
cases:
  equivalent: { vars: { MATCH: Equivalent } }
  exact: { vars: { MATCH: Exact } }
steps:
  - apply: [../common/service.yaml, webhook.yaml]
  - serve: { service: hook, respond: { deny: no HPAs here } }
  - apply: ../../hpa/v2beta2/hpa.yaml
    k8s: "<1.23"
    expect: &by-policy
      - { case: equivalent, rejected: no HPAs here, called: autoscaling/v1 HorizontalPodAutoscaler }
      - { case: exact, accepted: true, not-called: true }
  - apply: ../../hpa/v2/hpa.yaml
    k8s: ">=1.23"
    expect: *by-policy
