# `kubectl apply -k istio` is the recommended install. Its settings are in base/. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - variants/recommended
