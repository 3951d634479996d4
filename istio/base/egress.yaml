# The egress filter's own keys. One that is also in both.yaml has this value for that filter.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-egress
spec:
  pluginConfig:
    {
      "destinations": ["*.svc.cluster.local"],
      "covered_destinations": [],
      "observe_only": false
    }
