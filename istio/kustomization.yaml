# `kubectl apply -k istio` installs jwt-split on the whole mesh. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
