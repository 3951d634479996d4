# The same two plugins as TrafficExtensions, for Istio 1.30 and later.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base

patches:
  # Everything moves under `wasm`, and what places a plugin moves back out.
  - target: { kind: WasmPlugin }
    options: { allowKindChange: true }
    patch: |
      - { op: replace, path: /kind, value: TrafficExtension }
      - { op: move, from: /spec, path: /wasm }
      - { op: add, path: /spec, value: {} }
      - { op: move, from: /wasm, path: /spec/wasm }
      - { op: move, from: /spec/wasm/match, path: /spec/match }
  - target: { name: jwt-split-ingress }
    patch: |
      - { op: move, from: /spec/wasm/phase, path: /spec/phase }
      - { op: move, from: /spec/wasm/priority, path: /spec/priority }
