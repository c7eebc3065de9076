apiVersion: v1
kind: Pod
metadata: { name: env-object }
status:
  phase: Pending
  containerStatuses: [state: { waiting: { reason: CreateContainerConfigError, message: 'secret "late" not found' } }]
---
apiVersion: v1
kind: Event
involvedObject: { name: env-object }
reason: Failed
message: 'Error: secret "late" not found'
---
apiVersion: v1
kind: Pod
metadata: { name: env-key }
status:
  phase: Pending
  containerStatuses: [state: { waiting: { reason: CreateContainerConfigError, message: "couldn't find key key in ConfigMap ${NAMESPACE}/binary" } }]
---
apiVersion: v1
kind: Pod
metadata: { name: volume-object }
status:
  phase: Pending
  containerStatuses: [state: { waiting: { reason: ContainerCreating } }]
---
apiVersion: v1
kind: Event
involvedObject: { name: volume-object }
reason: FailedMount
message: 'MountVolume.SetUp failed for volume "files" : secret "late" not found'
---
apiVersion: v1
kind: Pod
metadata: { name: volume-key }
status:
  phase: Pending
  containerStatuses: [state: { waiting: { reason: ContainerCreating } }]
---
apiVersion: v1
kind: Event
involvedObject: { name: volume-key }
reason: FailedMount
message: 'MountVolume.SetUp failed for volume "files" : configmap references non-existent config key: other'
---
apiVersion: v1
kind: Pod
metadata: { name: root-init }
status:
  phase: Pending
  initContainerStatuses: [state: { waiting: { reason: CreateContainerConfigError } }]
  containerStatuses: [state: { waiting: { reason: PodInitializing } }]
---
apiVersion: v1
kind: Pod
metadata: { name: sub-path }
status:
  phase: Pending
  containerStatuses: [state: { waiting: { reason: CreateContainerConfigError, message: missing value for UNSET } }]
---
apiVersion: v1
kind: Pod
metadata: { name: image }
status:
  phase: Pending
  containerStatuses: [state: { waiting: { reason: InvalidImageName } }]
---
apiVersion: v1
kind: Event
involvedObject: { name: image }
reason: InspectFailed
---
apiVersion: v1
kind: Pod
metadata: { name: readiness }
status:
  phase: Running
  conditions: [{ type: Ready, status: "False" }]
  containerStatuses: [{ started: true, ready: false }]
---
apiVersion: v1
kind: Event
involvedObject: { name: readiness }
reason: Unhealthy
---
apiVersion: v1
kind: Pod
metadata: { name: sysctl }
status:
  phase: Failed
  reason: SysctlForbidden
---
apiVersion: v1
kind: Pod
metadata: { name: forgiven }
status:
  phase: Running
  conditions: [{ type: Ready, status: "True" }]
  containerStatuses: [restartCount: 0]
