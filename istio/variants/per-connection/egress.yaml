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
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: jwt-split-egress
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
            config:
              name: jwt-split-egress
              failure_policy: FAIL_OPEN
              vm_config:
                runtime: envoy.wasm.runtime.v8
                code:
                  remote:
                    http_uri: { uri: "oci://registry.invalid/jwt-split-egress@sha256:0000000000000000000000000000000000000000000000000000000000000000", cluster: _, timeout: 30s }
                    sha256: "0000000000000000000000000000000000000000000000000000000000000000"
              configuration:
                "@type": type.googleapis.com/google.protobuf.StringValue
                value: "{\"covered_destinations\":[],\"destinations\":[\"*.svc.cluster.local\"],\"dictionaries\":[],\"observe_only\":false}"
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_OUTBOUND
        proxy: {"proxyVersion":"^1\\.(2[6-9]|[3-9][0-9])\\b"}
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
              - name: jwt-split-egress
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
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
        proxy: {"proxyVersion":"^1\\.(2[6-9]|[3-9][0-9])\\b"}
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
              - name: jwt-split-egress
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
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
    # After a failed pull, Envoy refuses what it is sent for the egress filter. That ends its wait for
    # the ingress plugin too, which would answer 500 until its own configuration came. So it gets a
    # default, under each name that Istio has for it. The names hold the plugin's namespace.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "extensions.istio.io/wasmplugin/istio-system.jwt-split-ingress" }
      patch:
        operation: REPLACE
        value:
          name: extensions.istio.io/wasmplugin/istio-system.jwt-split-ingress
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "extensions.istio.io/trafficextension/istio-system.jwt-split-ingress~istio-translated-wasmplugin" }
      patch:
        operation: REPLACE
        value:
          name: extensions.istio.io/trafficextension/istio-system.jwt-split-ingress~istio-translated-wasmplugin
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
