# A copy of the ingress plugin for waypoints, which take only plugins that name them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -waypoints
resources:
  - ../../../base

patches:
  - patch: |
      $patch: delete
      apiVersion: extensions.istio.io/v1alpha1
      kind: WasmPlugin
      metadata: { name: jwt-split-egress, namespace: istio-system }
  - target: { name: jwt-split-ingress }
    patch: |
      - op: add
        path: /spec/targetRefs
        value: [{ group: gateway.networking.k8s.io, kind: GatewayClass, name: istio-waypoint }]
