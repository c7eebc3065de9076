about: A `kubeVersion` with no `-0` admits a plain server, and refuses the same one at EKS or GKE.
# Recorded for this version only. To add one, list it and run with --update.
k8s: "1.24"
steps:
  - helm: { install: chart, provider: eks }
    expect: { rejected: kubeVersion }
  - helm: { install: chart }
    expect: accepted
  - helm: { upgrade: chart, provider: gke }
    expect: { rejected: kubeVersion }
