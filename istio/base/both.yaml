# The keys that both filters get, in every variant. Put the lines that `jwt-split train` prints in
# "dictionaries", and move them to "retired_dictionaries" before you delete them.
# The recommended variant needs none, since it learns its own.
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-both
spec:
  # imagePullSecret: a-secret-in-the-plugins-namespace

  # Keep this last, and keep it JSON: some variants hand it to Envoy as text.
  pluginConfig:
    {
      "dictionaries": []
    }
