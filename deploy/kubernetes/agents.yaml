apiVersion: apps/v1
kind: Deployment
metadata:
  name: hipsweep-agent
spec:
  replicas: 1
  # With every GPU taken, a new pod can start only once an old one has gone.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: hipsweep-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hipsweep-agent
    spec:
      # Sweeps are code that runs in this pod.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than --drain.
      terminationGracePeriodSeconds: 40
      tolerations:
        - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        # /dev/kfd belongs to root and to a group whose id differs between nodes. Where yours agree, remove this line
        # and give that id in supplementalGroups.
        runAsUser: 0
      containers:
        - name: agent
          image: hipsweep
          command: [agent]
          args:
            - --access=/etc/hipsweep/agent.access
            - --coordinator=hipsweep-coordinator:7070
            - --state=/var/cache/hipsweep
            - --drain=25
            - --jobs=4
            - --log-format=json
          resources:
            # An agent serves every GPU that it is given. Raise --jobs with the cores.
            requests: {cpu: "4", memory: 8Gi}
            # Under the device plugin's `mixed` strategy, name a kind of partition instead, such as amd.com/cpx_nps4.
            limits: {amd.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: access, mountPath: /etc/hipsweep, readOnly: true}
            - {name: cache, mountPath: /var/cache/hipsweep}
      volumes:
        - name: access
          secret: {secretName: hipsweep-access, defaultMode: 0400}
        - name: cache
          emptyDir: {}
