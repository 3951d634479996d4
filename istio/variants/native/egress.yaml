# Written by istio/generate.sh from the chart.
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-egress
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: egress
    app.kubernetes.io/name: jwt-split
spec:
  workloadSelector:
    labels: {"jwt-split":"native"}
  configPatches:
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: jwt-split-native-egress
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
            dynamic_module_config:
              module: { local: { filename: /var/local/lib/jwt-split/libjwt_split.so } }
              # The Wasm filters' prefix, which Istio's stats matcher lets through.
              metrics_namespace: wasmcustom
            filter_name: egress
            filter_config:
              "@type": type.googleapis.com/google.protobuf.StringValue
              value: "{\"covered_destinations\":[],\"destinations\":[\"*.svc.cluster.local\"],\"dictionaries\":[],\"observe_only\":false}"
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_OUTBOUND
        proxy: {"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
            upstream_http_filters:
              - name: jwt-split-native-egress
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
                    - type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                  # It runs while the proxy has no module.
                  default_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    # A retry may still carry the offer of a module that has just gone.
                    mutations: { response_mutations: [{ remove: x-jwt-split-answer }] }
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        proxy: {"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
            upstream_http_filters:
              - name: jwt-split-native-egress
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
                    - type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                  # It runs while the proxy has no module.
                  default_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    # A retry may still carry the offer of a module that has just gone.
                    mutations: { response_mutations: [{ remove: x-jwt-split-answer }] }
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
