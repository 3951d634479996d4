# Most meshes need no values. docs/configuration.md has more.

# Or `plugins-only`, for a mesh that allows no EnvoyFilter. It needs `config.covered_destinations`.
preset: recommended
# For a chart that depends on this one. False installs nothing.
enabled: true

# Where the images are, such as registry.example.com/mesh. istio/images/push.sh writes the defaults
# of both keys to pins.yaml. An image with no digest is pulled by the chart's version.
registry: ""
digests:
  egress: ""
  ingress: ""
# A Secret of type kubernetes.io/dockerconfigjson, in `rootNamespace` or else `scope.namespace`.
imagePullSecret: ""

# Istio's root namespace. The release's own namespace plays no part.
rootNamespace: istio-system
# Only the proxies of this Istio revision. Empty is all of them.
revision: ""
scope:
  # Only the pods of these namespaces, up to 100. Empty is the whole mesh. List your gateways' too.
  namespaces: []
  # Only the pods of this namespace, where the resources then go too.
  namespace: ""
  # Only the pods with these labels.
  labels: {}
# False leaves waypoints alone, as `scope.namespace` and `scope.labels` do.
ambient: true

# For every resource.
commonLabels: {}
commonAnnotations: {}

# `auto` runs the native module in a proxy whose image has it, and Wasm in any other sidecar.
# With `native` those others get no filter. With `wasm` no proxy runs the native module.
runtime: auto
# `wasm` lets gateways and waypoints run Wasm too. Read "Limits of Wasm" in docs/limits.md first.
gateways: native
# Or `TrafficExtension`.
pluginKind: WasmPlugin

# What `jwt-split train` printed: a text with a dictionary on each line, or a list or map of such.
#   --set-file dictionaries=dictionary.txt
dictionaries:
# The same, for those that receivers still read, but no caller uses.
retiredDictionaries:

# Any key of docs/configuration.md. Each goes to the filters that read it.
config:
  destinations: ["*.svc.cluster.local"]
  # The services whose every pod has the ingress filter, with no HTTP proxy on the way.
  # `plugins-only` compresses only for these, and so does any filter in ambient's tunnels.
  covered_destinations: []
  observe_only: false

# gRPC or HTTP/2 services to give an HPACK table of `config.hpack_table_size`, or else 64 KiB.
# It overrides their DestinationRules' limits: see templates/hpack-table.yaml.
hpackTable: {}
#  cart: { host: cart.shop.svc.cluster.local, port: 7070, namespace: shop, labels: { app: cart } }

monitoring:
  # A PrometheusRule, for the Prometheus operator.
  alerts: false
  # A ConfigMap labelled grafana_dashboard, for Grafana's sidecar.
  dashboard: false
  # Their namespace, if not the filters', and the labels that your Prometheus selects rules by.
  namespace: ""
  labels: {}
