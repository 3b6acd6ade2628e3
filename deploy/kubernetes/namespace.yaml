apiVersion: v1
kind: Namespace
metadata:
  name: hipsweep
  labels:
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/warn: baseline
