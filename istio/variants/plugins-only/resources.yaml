# Written by istio/generate.sh from the chart. Its settings come from istio/base.
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-egress
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: egress
    app.kubernetes.io/name: jwt-split
spec:
  selector:
    matchLabels: {"security.istio.io/tlsMode":"istio"}
  # No phase and no priority: that is the last place, after a gateway's own authentication.
  match:
    - mode: CLIENT
  url: "oci://registry.invalid/jwt-split-egress@sha256:0000000000000000000000000000000000000000000000000000000000000000"
  failStrategy: FAIL_OPEN
  pluginConfig:
    {
      "covered_destinations": [
        "from-base"
      ],
      "destinations": [
        "*.svc.cluster.local"
      ],
      "dictionaries": [],
      "observe_only": false
    }
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-ingress
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: ingress
    app.kubernetes.io/name: jwt-split
spec:
  # Ahead of RequestAuthentication, and of every plugin with a lower priority or none.
  match:
    - mode: SERVER
  phase: AUTHN
  priority: 10000
  url: "oci://registry.invalid/jwt-split-ingress@sha256:0000000000000000000000000000000000000000000000000000000000000000"
  failStrategy: FAIL_OPEN
  pluginConfig:
    {
      "dictionaries": []
    }
