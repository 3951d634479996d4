# The egress filter after load balancing, defined and placed by an EnvoyFilter, for Istio 1.26 and
# later. Its settings stay in ../../base. ../recommended does the same and more.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - egress.yaml
components:
  - ../../components/config-text

patches:
  - target: { kind: WasmPlugin, name: jwt-split-egress }
    patch: "{ $patch: delete, kind: WasmPlugin, metadata: { name: any } }"

replacements:
  - source: { name: jwt-split-settings, fieldPath: metadata.namespace }
    targets:
      - select: { kind: EnvoyFilter, labelSelector: app.kubernetes.io/component }
        fieldPaths: [metadata.namespace]
  - source: { name: jwt-split-settings, fieldPath: data.egress }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-egress }
        fieldPaths:
          - spec.configPatches.0.patch.value.typed_config.config.vm_config.code.remote.http_uri.uri
  - source:
      name: jwt-split-settings
      fieldPath: data.egress
      options: { delimiter: "@sha256:", index: 1 }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-egress }
        fieldPaths:
          - spec.configPatches.0.patch.value.typed_config.config.vm_config.code.remote.sha256
  - source: { name: jwt-split-settings, fieldPath: data.egress-config }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-egress }
        fieldPaths:
          - spec.configPatches.0.patch.value.typed_config.config.configuration.value
