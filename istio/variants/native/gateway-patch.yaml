# pod-patch.yaml for a gateway's Deployment, since gateways ignore the sidecars' volume annotations.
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
    spec:
      containers:
        - name: istio-proxy
          volumeMounts:
            - { name: jwt-split, mountPath: /var/local/lib/jwt-split, readOnly: true }
      volumes:
        - name: jwt-split
          image:
            reference: "registry.invalid/jwt-split-native@sha256:0000000000000000000000000000000000000000000000000000000000000000"
