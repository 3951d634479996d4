# Restores tokens as they reach a sidecar. Its configuration is in both.yaml.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-ingress
  labels:
    app.kubernetes.io/name: jwt-split
    app.kubernetes.io/component: ingress
spec:
  url: from-images.env
  match:
    - mode: SERVER
  # Ahead of RequestAuthentication, and of every plugin with a lower priority or none.
  phase: AUTHN
  priority: 10000
  failStrategy: FAIL_OPEN
