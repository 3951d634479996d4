# Compresses tokens as they leave a sidecar or a gateway.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-egress
  labels:
    app.kubernetes.io/name: jwt-split
    app.kubernetes.io/component: egress
spec:
  url: from-images.env
  match:
    - mode: CLIENT
  # No phase and no priority: that is the last place, after a gateway's own authentication.
  failStrategy: FAIL_OPEN

  # The egress keys of docs/configuration.md. Those that both filters need go in both.yaml.
  # A key that is in both files has this value for this filter.
  # As a plugin it compresses only for "covered_destinations": list there the services whose every
  # pod has the ingress filter, with no HTTP proxy on the way. The recommended variant needs none.
  # Keep this last, and keep it JSON: some variants hand it to Envoy as text.
  pluginConfig:
    {
      "destinations": ["*.svc.cluster.local"],
      "covered_destinations": [],
      "observe_only": false
    }
