# The base's plugins, with its images and settings, but on no listener of their own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -module
resources:
  - ../../../base

patches:
  # If this fails, the base has another namespace than the EnvoyFilters name: use the chart, with
  # `rootNamespace`.
  - target: { kind: WasmPlugin }
    patch: |
      - { op: test, path: /metadata/namespace, value: istio-system }

  # No listener serves Envoy's admin port.
  - target: { kind: WasmPlugin }
    patch: |
      apiVersion: extensions.istio.io/v1alpha1
      kind: WasmPlugin
      metadata: { name: any }
      spec: { match: [{ mode: SERVER, ports: [{ number: 15000 }] }], phase: null, priority: null }
