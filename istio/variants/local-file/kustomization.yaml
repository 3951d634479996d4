# No registry: the modules come from a ConfigMap that each pod mounts, as in pod-patch.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base

patches:
  # FAIL_OPEN does not cover a missing file: Envoy rejects the plugin, and a new pod answers 500.
  # So the plugins select only pods that say they have the mount.
  - target: { kind: WasmPlugin }
    patch: |
      - { op: add, path: /spec/selector, value: { matchLabels: { jwt-split: mounted } } }
  - target: { name: jwt-split-egress }
    patch: |
      - { op: replace, path: /spec/url, value: "file:///var/local/lib/jwt-split/egress.wasm" }
  - target: { name: jwt-split-ingress }
    patch: |
      - { op: replace, path: /spec/url, value: "file:///var/local/lib/jwt-split/ingress.wasm" }
