apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# Istio's root namespace, whose plugins reach every sidecar and gateway.
namespace: istio-system

resources:
  - egress.yaml
  - ingress.yaml

patches:
  # If this fails, move the pluginConfig of ingress.yaml to both.yaml, which every variant reads.
  - target: { name: jwt-split-ingress }
    patch: |
      - { op: test, path: /spec/pluginConfig, value: null }
  - path: both.yaml
    target: { kind: WasmPlugin }
  # Once more, so that its own keys win.
  - path: egress.yaml

# Never sent to the cluster: it only hands these files to replacements.
configMapGenerator:
  - name: jwt-split-settings
    envs: [images.env]
    files: [both.yaml, egress.yaml]
    options:
      annotations: { config.kubernetes.io/local-config: "true" }

replacements:
  - source: { name: jwt-split-settings, fieldPath: data.egress }
    targets:
      - select: { name: jwt-split-egress }
        fieldPaths: [spec.url]
  - source: { name: jwt-split-settings, fieldPath: data.ingress }
    targets:
      - select: { name: jwt-split-ingress }
        fieldPaths: [spec.url]
