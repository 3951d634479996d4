# For `kubectl patch deployment NAME --patch-file`: mounts the module's image in the sidecar.
# istio/images/push.sh writes the image.
spec:
  template:
    metadata:
      labels:
        jwt-split: native
      annotations:
        # Gives Prometheus the series that the Wasm filters give it.
        proxy.istio.io/config: |
          runtimeValues:
            envoy.reloadable_features.dynamic_modules_strip_custom_stat_prefix: "true"
        sidecar.istio.io/userVolume: '{"jwt-split": {"image": {"reference": "registry.invalid/jwt-split-native@sha256:0000000000000000000000000000000000000000000000000000000000000000"}}}'
        sidecar.istio.io/userVolumeMount: '{"jwt-split": {"mountPath": "/var/local/lib/jwt-split", "readOnly": true}}'
