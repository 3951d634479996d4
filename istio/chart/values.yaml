# docs/install.md explains the choices. With none, this is istio/base.

# Where the images are, such as registry.example.com/mesh. istio/images/push.sh writes the defaults
# of both keys to pins.yaml. An image with no digest is pulled by the chart's version.
registry: ""
digests:
  egress: ""
  ingress: ""
# A pull secret in the plugins' namespace. Only plugins can use one, and EnvoyFilters cannot.
imagePullSecret: ""

# Where the egress filter runs: `upstream`, by an EnvoyFilter, or `ahead-of-router`, as a plugin.
# Choose `upstream` wherever EnvoyFilters are allowed. Empty is that for `native` only.
place: ""
# Or `native`, for pods that have istio/variants/native/pod-patch.yaml.
runtime: wasm
# Or `TrafficExtension`, from Istio 1.30.
pluginKind: WasmPlugin
# Put the ingress filter ahead of the authorizers of CUSTOM AuthorizationPolicies.
customAuthorizer: false
# Give waypoints an ingress filter too.
ambient: false
# Use no registry, for pods that have istio/variants/local-file/pod-patch.yaml.
localFile: false

# Istio's root namespace. The release's own namespace plays no part.
rootNamespace: istio-system
scope:
  # Only the pods of this namespace.
  namespace: ""
  # Only the pods with these labels.
  labels: {}

# What `jwt-split train` printed: a text with a dictionary on each line, or a list or map of such.
#   --set-file dictionaries=dictionary.txt
dictionaries:
# The same, for those that receivers still read, but no caller uses.
retiredDictionaries:

# Any key of docs/configuration.md. Each goes to the filters that read it.
config:
  destinations: ["*.svc.cluster.local"]
  observe_only: false

# gRPC or HTTP/2 services to give an HPACK table of `config.hpack_table_size`, or else 64 KiB.
# It overrides their DestinationRules' limits: see istio/variants/hpack-table/cart.yaml.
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
