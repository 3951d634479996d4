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
  configPatches:
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_OUTBOUND
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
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
              - name: extensions.istio.io/trafficextension/istio-system.jwt-split-egress-module~istio-translated-wasmplugin
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 30s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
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
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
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
              - name: extensions.istio.io/trafficextension/istio-system.jwt-split-egress-module~istio-translated-wasmplugin
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 30s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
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
        context: SIDECAR_OUTBOUND
        proxy: {"proxyVersion":"^1\\.2[6-9]\\b"}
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
              - name: extensions.istio.io/wasmplugin/istio-system.jwt-split-egress-module
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 30s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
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
        proxy: {"proxyVersion":"^1\\.2[6-9]\\b"}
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
              - name: extensions.istio.io/wasmplugin/istio-system.jwt-split-egress-module
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 30s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                    - type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                  # It runs while the proxy has no module.
                  default_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    # A retry may still carry the offer of a module that has just gone.
                    mutations: { response_mutations: [{ remove: x-jwt-split-answer }] }
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
