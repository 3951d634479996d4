# Written by istio/generate.sh from the chart.
---
# The table is the smaller of the two ends' sizes, so the server and its callers each get a patch.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-hpack-cart-server
  namespace: "shop"
  labels:
    app.kubernetes.io/name: jwt-split
spec:
  workloadSelector:
    labels: {"app":"cart"}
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
              hpack_table_size: 65536
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-hpack-cart-callers
  namespace: "istio-system"
  labels:
    app.kubernetes.io/name: jwt-split
spec:
  configPatches:
    # Repeat this patch with `context: GATEWAY` if a gateway calls the service.
    - applyTo: CLUSTER
      match:
        context: SIDECAR_OUTBOUND
        cluster:
          service: "cart.shop.svc.cluster.local"
          # A gRPC or HTTP/2 port: the patch forces HTTP/2.
          portNumber: 7070
      patch:
        operation: MERGE
        value:
          typed_extension_protocol_options:
            # This replaces Istio's entry whole. Restate a DestinationRule's idleTimeout,
            # maxRequestsPerConnection, maxConnectionDuration, maxConcurrentStreams and HTTP/2
            # keepalive here, or they are lost.
            envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
              "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
              explicit_http_config:
                http2_protocol_options:
                  hpack_table_size: 65536
