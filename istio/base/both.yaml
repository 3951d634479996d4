# Merged into both plugins. Put the lines that `jwt-split train` prints in "dictionaries".
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-both
spec:
  # imagePullSecret: a-secret-in-the-plugins-namespace

  # Keep this last, and keep it JSON: the custom-authorizer variant hands it to Envoy as text.
  pluginConfig:
    {
      "dictionaries": []
    }
