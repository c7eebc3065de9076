about: A webhook that registers itself moves from AdmissionReview v1beta1 to v1, and back. Pods are mutated throughout.
vars:
  PROGRAM:
    workload: Deployment/injector
    service: injector
    command: [python3, -B, injector.py]
    env: { PYTHONPATH: "../../operators/common:../../webhooks/common" }
steps:
  - helm: { install: chart }
  - serve: ${PROGRAM}
  - assert: { apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration }
    count: 1
  - assert:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      webhooks: [{ admissionReviewVersions: [v1beta1] }]
  - apply: ../../webhooks/strips-unknown-field/pod.yaml
    dry-run: true
    expect: { accepted: labels.injected, called: (review v1beta1) }
    id: before
  - helm: { upgrade: chart, set: { review: v1 } }
  - serve: ${PROGRAM}
  - assert: { apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration }
    count: 1
  - assert:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      webhooks: [{ admissionReviewVersions: [v1] }]
  - apply: ../../webhooks/strips-unknown-field/pod.yaml
    dry-run: true
    expect: { accepted: labels.injected, called: (review v1) }
  - helm: rollback
  - serve: ${PROGRAM}
  - assert: { apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration }
    count: 1
  - assert:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      webhooks: [{ admissionReviewVersions: [v1beta1] }]
  - apply: ../../webhooks/strips-unknown-field/pod.yaml
    dry-run: true
    expect: { accepted: labels.injected, called: (review v1beta1) }
  - same-as: before
