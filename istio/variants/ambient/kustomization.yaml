# Ambient mode: the base, whose egress filter runs on gateways, and an ingress filter on waypoints.
# A gateway calls a waypoint only for a Service labelled istio.io/ingress-use-waypoint=true.
# ztunnel runs no Wasm, so calls from pods, and from a waypoint to a pod, stay whole.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - waypoints
