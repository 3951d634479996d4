# pod-patch.yaml for the Deployment of a gateway or waypoint, which ignore sidecars' annotations.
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
          # In place of the label, by which no waypoint can be selected.
          env: [{ name: ISTIO_META_JWT_SPLIT, value: native }]
          volumeMounts:
            - { name: jwt-split, mountPath: /var/local/lib/jwt-split, readOnly: true }
      volumes:
        - name: jwt-split
          image:
            reference: "registry.invalid/jwt-split-native@sha256:0000000000000000000000000000000000000000000000000000000000000000"
