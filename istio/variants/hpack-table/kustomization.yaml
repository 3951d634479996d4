# A 64 KiB HPACK table towards named services, so that a token that repeats is sent only once.
# Copy cart.yaml for each service and port.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - cart.yaml

patches:
  # The filter takes this size for every destination. Narrow `destinations` if few have it.
  - target: { name: jwt-split-egress }
    patch: |
      - { op: add, path: /spec/pluginConfig/hpack_table_size, value: 65536 }
