# Most meshes need only `preset: recommended`. docs/variants.md explains the rest.

# `recommended` runs the egress filter after load balancing, and puts the ingress filter ahead of any
# authorizer. Empty is the base install: two WasmPlugins, which need `config.covered_destinations`.
preset: ""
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
  # Only the pods of these namespaces, up to 100. Empty is the whole mesh. It needs the preset.
  namespaces: []
  # Only the pods of this namespace, where the resources then go too.
  namespace: ""
  # Only the pods with these labels.
  labels: {}
# Waypoints too. See docs/ambient.md.
ambient: false

# For every resource.
commonLabels: {}
commonAnnotations: {}

# Or `native`, for pods that have istio/variants/native/pod-patch.yaml.
runtime: wasm
# Or `TrafficExtension`, from Istio 1.30.
pluginKind: WasmPlugin
# Use no registry, for pods that have istio/variants/local-file/pod-patch.yaml.
localFile: false

# The preset does what these two do.
# `upstream` runs the egress filter after load balancing, and `ahead-of-router` before routing.
place: ""
# Put the ingress filter ahead of the authorizers of CUSTOM AuthorizationPolicies.
customAuthorizer: false

# What `jwt-split train` printed: a text with a dictionary on each line, or a list or map of such.
#   --set-file dictionaries=dictionary.txt
dictionaries:
# The same, for those that receivers still read, but no caller uses.
retiredDictionaries:

# Any key of docs/configuration.md. Each goes to the filters that read it.
config:
  destinations: ["*.svc.cluster.local"]
  # The services whose every pod has the ingress filter, with no HTTP proxy on the way. The base
  # install compresses only for these, and so does any filter in ambient's tunnels.
  covered_destinations: []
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
