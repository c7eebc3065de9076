apiVersion: v1
kind: ConfigMap
metadata: { name: binary }
binaryData: { key: YQ== }
---
apiVersion: v1
kind: Pod
metadata: { name: env-object }
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      envFrom: [secretRef: { name: late }]
---
apiVersion: v1
kind: Pod
metadata: { name: env-key }
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      env: [{ name: A, valueFrom: { configMapKeyRef: { name: binary, key: key } } }]
---
apiVersion: v1
kind: Pod
metadata: { name: volume-object }
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{ name: files, secret: { secretName: late } }]
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      volumeMounts: [{ name: files, mountPath: /files }]
---
apiVersion: v1
kind: Pod
metadata: { name: volume-key }
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{ name: files, projected: { sources: [configMap: { name: binary, items: [{ key: other, path: a }] }] } }]
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      volumeMounts: [{ name: files, mountPath: /files }]
---
apiVersion: v1
kind: Pod
metadata: { name: root-init }
spec:
  terminationGracePeriodSeconds: 0
  securityContext: { runAsNonRoot: true, runAsUser: 1000 }
  initContainers: [{ name: init, image: "busybox:1.35", securityContext: { runAsUser: 0 } }]
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
---
apiVersion: v1
kind: Pod
metadata: { name: sub-path }
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{ name: files, emptyDir: {} }]
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      volumeMounts: [{ name: files, mountPath: /files, subPathExpr: $(UNSET) }]
---
apiVersion: v1
kind: Pod
metadata: { name: image }
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: "/busybox:1.35"
      command: [sleep, "3600"]
---
apiVersion: v1
kind: Pod
metadata: { name: readiness }
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      readinessProbe: { tcpSocket: { port: http }, periodSeconds: 1 }
---
apiVersion: v1
kind: Pod
metadata: { name: startup }
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      startupProbe: { tcpSocket: { port: http }, periodSeconds: 1 }
---
apiVersion: v1
kind: Pod
metadata: { name: sysctl }
spec:
  terminationGracePeriodSeconds: 0
  securityContext: { sysctls: [{ name: net.core.somaxconn, value: "1024" }] }
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
---
# A kubelet forgives all of this.
apiVersion: v1
kind: Pod
metadata: { name: forgiven }
spec:
  terminationGracePeriodSeconds: 0
  imagePullSecrets: [name: absent]
  volumes:
    - { name: unmounted, secret: { secretName: absent } }
    - { name: files, configMap: { name: binary, items: [{ key: key, path: a }] } }
  containers:
    - name: main
      image: "busybox:1.35"
      command: [sleep, "3600"]
      envFrom: [configMapRef: { name: absent, optional: true }]
      env: [{ name: A, value: $(UNSET) }]
      volumeMounts: [{ name: files, mountPath: /files, subPath: absent }]
      livenessProbe: { tcpSocket: { port: http }, periodSeconds: 1, failureThreshold: 1 }
