# The keys of docs/configuration.md that both filters get. To name other `headers`, use the chart,
# which also tells the guards of them.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-both
spec:
  # imagePullSecret: a-secret-in-the-plugins-namespace
  pluginConfig:
    {
      "dictionaries": []
    }
