about: A release that stores v2beta1 cannot be upgraded once its cluster is 1.25. One upgraded in time cannot be rolled back.
k8s: "1.24"
cases: { late: {}, timely: {} }
steps:
  - helm: { install: chart }
    expect: { accepted: true, warning: deprecated }
  - helm: { upgrade: chart, set: { hpaVersion: v2 } }
    case: timely
    expect: accepted
  - upgrade-cluster: { to: "1.25" }
  - get: { apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, name: web }
    expect: accepted
  - helm: { upgrade: chart, set: { hpaVersion: v2 } }
    expect:
      - { case: late, rejected: the installed release holds an API that is not served }
      - { case: timely, accepted: true }
  - helm: { rollback: 1 }
    case: timely
    expect: { rejected: autoscaling/v2beta1 }
