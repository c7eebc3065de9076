about: ValidatingAdmissionPolicy does a validating webhook's work with no program, where it is served.
steps:
  - apply: policy.yaml
    expect: [{ k8s: "<1.30", rejected: not served }, { k8s: ">=1.30", accepted: true }]
  - apply: ../common/config-map.yaml
    expect: [{ k8s: "<1.30", accepted: true }, { k8s: ">=1.30", rejected: red is not allowed }]
