# The receiver's sidecar: takes calls on port 15006, restores their JWTs and hands them to port 7070.
# It is ../ingress.yaml with the native module, which needs Envoy 1.39 or later.
# Run it from the folder that holds dist/:  envoy -c envoy/native/ingress.yaml --disable-hot-restart
admin:
  address:
    socket_address: { address: 127.0.0.1, port_value: 15005 }

static_resources:
  listeners:
    - name: inbound
      traffic_direction: INBOUND
      address:
        socket_address: { address: 127.0.0.1, port_value: 15006 }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: inbound
                generate_request_id: true
                route_config:
                  virtual_hosts:
                    - name: application
                      domains: ["*"]
                      routes:
                        - match: { prefix: / }
                          route: { cluster: "inbound|7070||", timeout: 0s }
                http_filters:
                  # Keep it ahead of every filter that reads the token, such as jwt_authn and ext_authz.
                  - name: jwt-split-ingress
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
                      dynamic_module_config:
                        module: { local: { filename: dist/libjwt_split.so } }
                        # Gives the stats the names that the Wasm filters' have.
                        metrics_namespace: wasmcustom
                      filter_name: ingress
                      filter_config:
                        "@type": type.googleapis.com/google.protobuf.StringValue
                        # JSON, with the keys of docs/configuration.md. The defaults need no change.
                        value: "{}"
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: "inbound|7070||"
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          use_downstream_protocol_config: { http_protocol_options: {}, http2_protocol_options: {} }
      load_assignment:
        cluster_name: application
        endpoints:
          - lb_endpoints:
              # Your application.
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 7070 } } }
