# Two WasmPlugins alone, for a mesh that allows no EnvoyFilter. Every proxy must be of Istio 1.30 or
# later. Read "Plugins only" in docs/configuration.md first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Istio's root namespace, or the one namespace to install in.
namespace: istio-system
resources:
  - resources.yaml
components:
  - ../../base

# This changes nothing, but fails until base/egress.yaml has "covered_destinations".
replacements:
  - source: { name: jwt-split-egress, fieldPath: spec.pluginConfig.covered_destinations.0 }
    targets:
      - select: { name: jwt-split-egress }
        fieldPaths: [spec.pluginConfig.covered_destinations.0]
