# The base's plugins, with its images and settings, but on no listener of their own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -module
resources:
  - ../../../base

patches:
  # If a test fails, the base sets `learn` or `headers`: set them here instead. Or it has another
  # namespace than the EnvoyFilters name: use the chart, with `rootNamespace`.
  - target: { kind: WasmPlugin }
    patch: |
      - { op: test, path: /metadata/namespace, value: istio-system }
      - { op: test, path: /spec/pluginConfig/learn, value: null }
      - { op: test, path: /spec/pluginConfig/headers, value: null }
      - { op: add, path: /spec/pluginConfig/learn, value: true }
      - { op: add, path: /spec/pluginConfig/headers, value: ["*"] }

  # No listener serves Envoy's admin port.
  - target: { kind: WasmPlugin }
    patch: |
      apiVersion: extensions.istio.io/v1alpha1
      kind: WasmPlugin
      metadata: { name: any }
      spec: { match: [{ mode: SERVER, ports: [{ number: 15000 }] }], phase: null, priority: null }
