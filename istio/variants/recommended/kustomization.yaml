# The recommended install, for Istio 1.26 and later: see docs/install.md.
# Two WasmPlugins supply the modules and their configuration, and an EnvoyFilter places each.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - modules
  - egress.yaml
  - ingress.yaml
