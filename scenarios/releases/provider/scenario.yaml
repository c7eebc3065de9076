about: A `kubeVersion` with no `-0` admits a plain server, and refuses the same one at EKS or GKE.
steps:
  - helm: { install: chart, provider: eks }
    expect: { rejected: kubeVersion }
  - helm: { install: chart }
    expect: accepted
  - helm: { upgrade: chart, provider: gke }
    expect: { rejected: kubeVersion }
