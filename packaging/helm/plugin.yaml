# With no apiVersion, both Helm 3 and Helm 4 read this.
name: kubecompat
version: "@VERSION@"
usage: Check a chart against real Kubernetes API servers
description: Installs, upgrades and rolls back a chart on each Kubernetes version, and reports what breaks.
platformCommand:
  - command: sh
    args: ["${HELM_PLUGIN_DIR}/run"]
