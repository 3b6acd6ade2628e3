# Empty until the coordinator has made its token; docs/reference/deploy.md shows how to fill in the key agent.access.
# Agents wait for that key, and applying this file again leaves it alone.
apiVersion: v1
kind: Secret
metadata:
  name: hipsweep-access
type: Opaque
