- id: kubecompat
  name: kubecompat
  description: Render the charts that changed, and dry-run them on real Kubernetes API servers
  entry: kubecompat gate --quick
  # It is the last flag, since pre-commit adds the files after the arguments.
  args: [--changed]
  language: system
  # A commit that only deletes a template has no files to pass.
  always_run: true
  require_serial: true
