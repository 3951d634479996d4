# The native module in place of Wasm, for Istio 1.31 and 1.32. Its settings stay in ../../base.
# It reaches only the pods that mount the module, as in pod-patch.yaml and gateway-patch.yaml.
# Keep that selector: a proxy that cannot load the module refuses later changes to its listeners.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - egress.yaml
  - ingress.yaml
components:
  - ../../components/config-text

patches:
  - target: { kind: WasmPlugin }
    patch: "{ $patch: delete, kind: WasmPlugin, metadata: { name: any } }"

replacements:
  - source: { name: jwt-split-settings, fieldPath: metadata.namespace }
    targets:
      - select: { kind: EnvoyFilter, labelSelector: app.kubernetes.io/component }
        fieldPaths: [metadata.namespace]
  - source: { name: jwt-split-settings, fieldPath: data.egress-config }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-egress }
        fieldPaths: [spec.configPatches.0.patch.value.typed_config.filter_config.value]
  - source: { name: jwt-split-settings, fieldPath: data.ingress-config }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-ingress }
        fieldPaths: [spec.configPatches.0.patch.value.typed_config.filter_config.value]
