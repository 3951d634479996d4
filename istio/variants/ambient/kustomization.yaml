# The base install, and an ingress filter on waypoints. It saves nothing behind a gateway that
# verifies tokens, nor between a waypoint and a pod. docs/ambient.md has the install that does.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - waypoints
