apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-egress
  namespace: from-the-base
  labels:
    app.kubernetes.io/name: jwt-split
    app.kubernetes.io/component: egress
spec:
  workloadSelector:
    labels:
      jwt-split: native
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
              # From the base's egress.yaml and both.yaml.
              value: "{}"

    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_OUTBOUND
        # An older proxy has no dynamic modules, and a newer one need not keep this ABI.
        proxy: &tested { proxyVersion: '^1\.3[12]\b' }
        listener: &router
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: envoy.filters.http.router }
      # MERGE appends, and the list must end with the codec: a proxy can take only one such patch.
      patch: &upstream-filters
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
                  # Does nothing. Envoy keeps it if the module does not load.
                  default_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
    - applyTo: HTTP_FILTER
      match: { context: GATEWAY, proxy: *tested, listener: *router }
      patch: *upstream-filters
