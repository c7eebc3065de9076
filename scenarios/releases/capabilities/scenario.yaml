about: A chart that asks for its HPA's kind installs live, but not as a render with no API list. Comparing versions mends that.
steps:
  - helm: { install: asks-for-kind }
    expect: accepted
  - helm: uninstall
  - helm: { template: asks-for-kind, capabilities: version }
    expect: { rejected: no supported version }
  - helm: { template: asks-for-kind, capabilities: cluster }
    expect: accepted
  - helm: { template: asks-for-kind, set: { apiVersion: autoscaling/v2 } }
    expect: [{ k8s: "<1.23", rejected: not served }, { k8s: ">=1.23", accepted: true }]
  - helm: { template: compares-version, capabilities: version, prune: true }
    expect: accepted
  # Told nothing, Helm takes the cluster for a new one.
  - helm: { template: compares-version }
    expect: [{ k8s: "<1.23", rejected: not served }, { k8s: ">=1.23", accepted: true }]
