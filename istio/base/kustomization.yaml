# Gives the plugins of either variant their images and their configuration.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - path: both.yaml
    target: { kind: WasmPlugin }
  - path: egress.yaml
    target: { kind: WasmPlugin, labelSelector: app.kubernetes.io/component=egress }

# Never sent to the cluster: it only hands the file to replacements.
configMapGenerator:
  - name: jwt-split-images
    envs: [images.env]
    options:
      annotations: { config.kubernetes.io/local-config: "true" }

replacements:
  - source: { name: jwt-split-images, fieldPath: data.egress }
    targets:
      - select: { kind: WasmPlugin, labelSelector: app.kubernetes.io/component=egress }
        fieldPaths: [spec.url]
  - source: { name: jwt-split-images, fieldPath: data.ingress }
    targets:
      - select: { kind: WasmPlugin, labelSelector: app.kubernetes.io/component=ingress }
        fieldPaths: [spec.url]
