apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hipsweep
resources:
  - namespace.yaml
  - coordinator.yaml
  - access.yaml
  - agents.yaml
images:
  - name: hipsweep
    # Where you pushed the image of deploy/Containerfile.
    newName: registry.example.com/hipsweep
    newTag: 0.1.0
