# Istio runs the authorizer of a CUSTOM AuthorizationPolicy ahead of every WasmPlugin, where it
# would see compressed tokens. Here an EnvoyFilter puts the ingress filter first instead.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - ingress.yaml
components:
  - ../../components/config-text

patches:
  - target: { kind: WasmPlugin, name: jwt-split-ingress }
    patch: "{ $patch: delete, kind: WasmPlugin, metadata: { name: any } }"

replacements:
  - source: { name: jwt-split-settings, fieldPath: metadata.namespace }
    targets:
      - select: { kind: EnvoyFilter, labelSelector: app.kubernetes.io/component }
        fieldPaths: [metadata.namespace]
  - source: { name: jwt-split-settings, fieldPath: data.ingress }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-ingress }
        fieldPaths:
          - spec.configPatches.0.patch.value.typed_config.config.vm_config.code.remote.http_uri.uri
  - source:
      name: jwt-split-settings
      fieldPath: data.ingress
      options: { delimiter: "@sha256:", index: 1 }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-ingress }
        fieldPaths:
          - spec.configPatches.0.patch.value.typed_config.config.vm_config.code.remote.sha256
  - source: { name: jwt-split-settings, fieldPath: data.ingress-config }
    targets:
      - select: { kind: EnvoyFilter, name: jwt-split-ingress }
        fieldPaths:
          - spec.configPatches.0.patch.value.typed_config.config.configuration.value
