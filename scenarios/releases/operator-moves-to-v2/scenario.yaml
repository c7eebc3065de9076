about: >-
  An operator makes HPAs from Apps. With v2beta1 it breaks on 1.25. With v2 it breaks before 1.23, and from 1.23 on the
  metrics that its users have already written.
vars:
  OPERATOR:
    workload: Deployment/operator
    command: [python3, -B, reconcile.py]
    env: { PYTHONPATH: ../../operators/common }
    until: exit
steps:
  - helm: { install: chart }
  - apply:
      apiVersion: example.com/v1
      kind: App
      metadata: { name: web }
      spec: { metrics: [{ type: Resource, resource: { name: cpu, targetAverageUtilization: 60 } }] }
  - serve: ${OPERATOR}
    expect:
      - { k8s: "<1.25", accepted: exited with 0 }
      - { k8s: "1.22..1.24", warning: "deprecated: create autoscaling/v2beta1" }
      - { k8s: ">=1.25", rejected: "not served: create autoscaling/v2beta1" }
  - helm: { upgrade: chart, set: { hpaVersion: v2 } }
  - serve: ${OPERATOR}
    expect:
      - { k8s: "<1.23", rejected: "not served: create autoscaling/v2 " }
      - { k8s: ">=1.23", rejected: exited with 22 }
  - patch:
      apiVersion: example.com/v1
      kind: App
      metadata: { name: web }
      spec: { metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 60 } } }] }
    k8s: ">=1.23"
  - serve: ${OPERATOR}
    k8s: ">=1.23"
    expect: { accepted: exited with 0 }
