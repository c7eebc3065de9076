# Valid values for Kubernetes' own fields, by the field's name, or by its parent's and its own.
# MARK becomes the marker of the value that is tried, and VOLUME that of the volumes which go with it.
# An empty text means that no value would suit every chart.
annotations: { example.com/MARK-a: MARK, example.com/MARK-b: "true" }
labels: &labels { example.com/MARK-a: MARK, example.com/MARK-b: MARK }
matchLabels: *labels
nodeSelector: *labels
namespace: kube-public
finalizers: [example.com/MARK-a, example.com/MARK-b]
data: { MARK-a: c2FtcGxl, MARK-b: c2FtcGxl }
stringData: { MARK-a: MARK, MARK-b: MARK }
objects:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: MARK-a } }
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: MARK-b } }

tolerations:
  - { key: MARK-a, operator: Exists, effect: NoSchedule }
  - { key: MARK-b, operator: Exists, effect: NoSchedule }
affinity:
  nodeAffinity: &nodeAffinity
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: &expressions [{ key: MARK-a, operator: DoesNotExist }, { key: MARK-b, operator: DoesNotExist }] }]
  podAffinity: &podAffinity
    preferredDuringSchedulingIgnoredDuringExecution:
      - { weight: 1, podAffinityTerm: { topologyKey: MARK-a, labelSelector: { matchLabels: *labels } } }
      - { weight: 2, podAffinityTerm: { topologyKey: MARK-b, labelSelector: { matchLabels: *labels } } }
nodeAffinity: *nodeAffinity
podAffinity: *podAffinity
podAntiAffinity: *podAffinity
matchExpressions: *expressions
topologySpreadConstraints:
  - { maxSkew: 1, topologyKey: MARK-a, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: *labels } }
  - { maxSkew: 1, topologyKey: MARK-b, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: *labels } }
imagePullSecrets: [{ name: MARK-a }, { name: MARK-b }]
hostAliases: [{ ip: 192.0.2.1, hostnames: [MARK-a] }, { ip: 192.0.2.2, hostnames: [MARK-b] }]
dnsConfig: { searches: [MARK-a.example.com, MARK-b.example.com], options: [{ name: ndots, value: "2" }] }
dnsPolicy: ClusterFirst
priorityClassName: system-cluster-critical
restartPolicy: OnFailure
securityContext: { runAsUser: 1001, runAsGroup: 1001 }
sysctls: [{ name: kernel.shm_rmid_forced, value: "1" }, { name: net.ipv4.tcp_syncookies, value: "1" }]
supplementalGroups: [1001, 1002]
readinessGates: [{ conditionType: example.com/MARK-a }, { conditionType: example.com/MARK-b }]
volumes: [{ name: MARK-a, emptyDir: {} }, { name: MARK-b, emptyDir: {} }]
containers: &containers [{ name: MARK-a, image: example.com/MARK:1 }, { name: MARK-b, image: example.com/MARK:1 }]
initContainers: *containers

command: [MARK-a, MARK-b]
args: [--MARK-a, --MARK-b]
env: [{ name: MARK-a, value: MARK }, { name: MARK-b, value: MARK }]
envFrom: [{ configMapRef: { name: MARK-a, optional: true } }, { secretRef: { name: MARK-b, optional: true } }]
resources: { requests: { cpu: 101m, memory: 129Mi }, limits: { cpu: 202m, memory: 258Mi } }
requests: { cpu: 1m, memory: 1Mi }
limits: { cpu: "9", memory: 9Gi }
limits.cpu: "9"
limits.memory: 9Gi
cpu: 1m
memory: 1Mi
volumeMounts: [{ name: VOLUME-a, mountPath: /MARK-a }, { name: VOLUME-b, mountPath: /MARK-b }]
mountPath: /MARK
containers.ports: [{ name: MARK-a, containerPort: 9701 }, { name: MARK-b, containerPort: 9702 }]
containerPort: 9703
hostPort: 9703
imagePullPolicy: IfNotPresent
lifecycle: { postStart: { exec: { command: [MARK-a] } }, preStop: { exec: { command: [MARK-b] } } }
livenessProbe: &probe { exec: { command: [MARK-a, MARK-b] }, periodSeconds: 11 }
readinessProbe: *probe
startupProbe: *probe
terminationMessagePolicy: File

Deployment.strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } }
StatefulSet.updateStrategy: { type: RollingUpdate, rollingUpdate: { partition: 0 } }
DaemonSet.updateStrategy: { type: RollingUpdate, rollingUpdate: { maxUnavailable: 2 } }
podManagementPolicy: Parallel
volumeClaimTemplates:
  - { metadata: { name: MARK-a }, spec: &claim { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } } }
  - { metadata: { name: MARK-b }, spec: *claim }
accessModes: [ReadWriteOnce, ReadOnlyMany]
storage: 1Gi
sizeLimit: 1Gi
medium: Memory
emptyDir: { medium: Memory, sizeLimit: 1Gi }
volumeMode: Filesystem
PersistentVolumeClaim.selector: { matchLabels: *labels }
dataSource: { kind: PersistentVolumeClaim, name: MARK }
schedule: "0 3 * * *"
timeZone: Etc/UTC
concurrencyPolicy: Forbid
PodDisruptionBudget.spec: { maxUnavailable: 1 }
minAvailable: 1
maxUnavailable: 1
unhealthyPodEvictionPolicy: AlwaysAllow
behavior: { scaleUp: { stabilizationWindowSeconds: 61 }, scaleDown: { stabilizationWindowSeconds: 62 } }
averageUtilization: 61
averageValue: 101m

Service.ports: [{ name: MARK-a, port: 9701 }, { name: MARK-b, port: 9702 }]
port: 9703
targetPort: 9703
protocol: TCP
nodePort: 31703
healthCheckNodePort: 31705
clusterIP: ""
caBundle: ""
image: ""
externalIPs: [192.0.2.1, 192.0.2.2]
loadBalancerIP: 192.0.2.1
loadBalancerSourceRanges: [192.0.2.0/25, 192.0.2.128/25]
loadBalancerClass: example.com/MARK
externalTrafficPolicy: Local
internalTrafficPolicy: Local
trafficDistribution: PreferClose
sessionAffinity: ClientIP
ipFamilies: [IPv4]
ipFamilyPolicy: SingleStack
cidr: 192.0.2.0/24
ip: 192.0.2.1
host: MARK.example.com
hosts: &hosts [MARK-a.example.com, MARK-b.example.com]
hostnames: *hosts
dnsNames: *hosts
path: /MARK
pathType: Prefix
Ingress.tls: [{ hosts: [MARK-a.example.com], secretName: MARK-a }, { hosts: [MARK-b.example.com], secretName: MARK-b }]
NetworkPolicy.ingress: [{ ports: [{ port: 9701 }] }, { ports: [{ port: 9702 }] }]
NetworkPolicy.egress: [{ ports: [{ port: 9701 }] }, { ports: [{ port: 9702 }] }]
NetworkPolicy.from: &peers [{ ipBlock: { cidr: 192.0.2.0/25 } }, { ipBlock: { cidr: 192.0.2.128/25 } }]
NetworkPolicy.to: *peers
Role.rules: &rules
  - { apiGroups: [example.com], resources: [MARK-a], verbs: [get] }
  - { apiGroups: [example.com], resources: [MARK-b], verbs: [get] }
ClusterRole.rules: *rules
objectSelector: { matchExpressions: *expressions }
ValidatingWebhookConfiguration.namespaceSelector: { matchExpressions: *expressions }
MutatingWebhookConfiguration.namespaceSelector: { matchExpressions: *expressions }
failurePolicy: Ignore
reinvocationPolicy: IfNeeded

interval: 31s
scrapeTimeout: 11s
duration: 2160h
renewBefore: 360h
scheme: https
relabelings: &relabelings [{ action: replace, targetLabel: first, replacement: MARK }, { action: replace, targetLabel: second, replacement: MARK }]
metricRelabelings: *relabelings
PrometheusRule.groups:
  - { name: MARK-a, rules: &alerts [{ alert: MARK-a, expr: up == 0 }, { alert: MARK-b, expr: up == 0 }] }
  - { name: MARK-b, rules: *alerts }
PrometheusRule.rules: *alerts
parentRefs: [{ name: MARK-a }, { name: MARK-b }]
controlledResources: [cpu, memory]
minAllowed: { cpu: 101m, memory: 129Mi }
maxAllowed: { cpu: 202m, memory: 258Mi }
