# Makes Istio's `h2UpgradePolicy: UPGRADE` safe for WebSockets, with or without jwt-split's filters.
# It upgrades nothing by itself. Apply it first, and remove it last: see docs/tuning.md.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: websockets-over-http2
  # The root namespace, so that every sidecar has it.
  namespace: istio-system
spec:
  configPatches:
    - applyTo: NETWORK_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            http2_protocol_options:
              # Without it a handshake gets 503, and closes the connection that other calls are on.
              allow_connect: true
