# The recommended install, for a mesh whose root namespace is istio-system.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - resources.yaml
components:
  - ../../base

# The native module gets the configuration of the Wasm plugins.
replacements:
  - source: { name: jwt-split-egress-module, fieldPath: spec.pluginConfig }
    targets:
      - select: { kind: EnvoyFilter, labelSelector: app.kubernetes.io/component=egress }
        fieldPaths: [spec.configPatches.0.patch.value.typed_config.filter_config.value]
  - source: { name: jwt-split-ingress-module, fieldPath: spec.pluginConfig }
    targets:
      - select: { kind: EnvoyFilter, labelSelector: app.kubernetes.io/component=ingress }
        fieldPaths: [spec.configPatches.0.patch.value.typed_config.filter_config.value]
