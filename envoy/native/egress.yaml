# The caller's sidecar: takes calls on port 15001 and sends them on with their JWTs compressed.
# It is ../egress.yaml with the native module, which needs Envoy 1.39 or later.
# Run it from the folder that holds dist/:  envoy -c envoy/native/egress.yaml --disable-hot-restart
admin:
  address:
    socket_address: { address: 127.0.0.1, port_value: 15000 }

static_resources:
  listeners:
    - name: outbound
      traffic_direction: OUTBOUND
      address:
        socket_address: { address: 127.0.0.1, port_value: 15001 }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: outbound
                generate_request_id: true
                route_config:
                  virtual_hosts:
                    - name: cart
                      domains: ["*"]
                      routes:
                        - match: { prefix: / }
                          route:
                            cluster: "outbound|7070||cart.shop.svc.cluster.local"
                            timeout: 0s
                            # Istio's default. If the receiver cannot restore a token, `cancelled`
                            # sends it again, whole, for gRPC, and `unavailable` for REST.
                            retry_policy:
                              retry_on: connect-failure,refused-stream,unavailable,cancelled
                              num_retries: 2
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      # Here it runs after load balancing: for each attempt, after all that reads the token.
                      upstream_http_filters:
                        - name: jwt-split-egress
                          typed_config:
                            "@type": type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
                            dynamic_module_config:
                              module: { local: { filename: dist/libjwt_split.so } }
                              # Gives the stats the names that the Wasm filters' have.
                              metrics_namespace: wasmcustom
                            filter_name: egress
                            filter_config:
                              "@type": type.googleapis.com/google.protobuf.StringValue
                              # JSON, with the keys of docs/configuration.md. The defaults need no change.
                              value: "{}"
                        - name: envoy.filters.http.upstream_codec
                          typed_config:
                            "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec

  clusters:
    # Named as Istio would, which the default `destinations` match. List any other name there.
    - name: "outbound|7070||cart.shop.svc.cluster.local"
      # As Istio has it. Envoy's default is three retries at once, and refusals come in bursts.
      circuit_breakers: { thresholds: [{ max_retries: 4294967295 }] }
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          use_downstream_protocol_config: { http_protocol_options: {}, http2_protocol_options: {} }
      load_assignment:
        cluster_name: cart
        endpoints:
          - lb_endpoints:
              # The listener of ingress.yaml.
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 15006 } } }
