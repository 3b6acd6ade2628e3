apiVersion: v1
kind: Service
metadata:
  name: hipsweep-coordinator
spec:
  selector:
    app.kubernetes.io/name: hipsweep-coordinator
  ports:
    - name: https
      port: 7070
      targetPort: https
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hipsweep-coordinator
spec:
  serviceName: hipsweep-coordinator
  # Only one process can own the database.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hipsweep-coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hipsweep-coordinator
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        # Otherwise each start would open the tokens' files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: coordinator
          image: hipsweep
          command: [coordinator, serve]
          args:
            - --listen=0.0.0.0:7070
            - --advertise=hipsweep-coordinator:7070
            - --state=/var/lib/hipsweep
            - --log-format=json
          ports:
            - name: https
              containerPort: 7070
          # The port has TLS, which Kubernetes' gRPC probes cannot speak.
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/hipsweep
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        # Block storage: SQLite's log does not work on a network file system.
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
