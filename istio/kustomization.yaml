# `kubectl apply -k istio` is the base install: two WasmPlugins, for meshes that allow no EnvoyFilter.
# It needs "covered_destinations" in base/egress.yaml.
# Any other mesh saves more with variants/recommended. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
