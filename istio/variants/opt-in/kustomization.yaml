# Only pods labelled jwt-split=enabled. Apply this first, then put the label in pod templates, so
# that each proxy starts with the modules: Envoy 1.36 can crash if its first one arrives later.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base

patches:
  - target: { kind: WasmPlugin }
    patch: |
      - { op: add, path: /spec/selector, value: { matchLabels: { jwt-split: enabled } } }
  # For when `resources` names a variant that places a filter with an EnvoyFilter.
  - target: { kind: EnvoyFilter, labelSelector: app.kubernetes.io/component }
    patch: |
      - { op: add, path: /spec/workloadSelector, value: { labels: { jwt-split: enabled } } }
