# One agent on each Linux node. docs/fleets.md says how to make its image and its secret.
apiVersion: v1
kind: Namespace
metadata:
  name: trustbench
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: trustbench-agent
  namespace: trustbench
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: trustbench-agent
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trustbench-agent
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      # A TPM that is making an RSA key must finish before the key can be flushed.
      terminationGracePeriodSeconds: 360
      initContainers:
        # A node that has enrolled starts again even after the token has expired.
        - name: enroll
          image: registry.example.com/trustbench-agent:0.1.0
          args: [enroll, --unless-enrolled, "--name=$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          envFrom:
            - secretRef:
                name: trustbench-enrolment
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/trustbench-agent
      containers:
        - name: agent
          image: registry.example.com/trustbench-agent:0.1.0
          args: [daemon]
          env:
            - name: TRUSTBENCH_INTERVAL
              value: 24h
          # There is no CPU limit, because throttling would change what is measured.
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            limits:
              memory: 512Mi
          securityContext:
            runAsUser: 0
            # Without a device plugin, only a privileged container can open /dev/tpmrm0.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: state
              mountPath: /var/lib/trustbench-agent
      volumes:
        # The host key stays with the node, so that a new pod is the same host.
        - name: state
          hostPath:
            path: /var/lib/trustbench-agent
            type: DirectoryOrCreate
