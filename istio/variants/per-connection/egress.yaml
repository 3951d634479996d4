apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-egress
  namespace: from-the-base
  labels:
    app.kubernetes.io/name: jwt-split
    app.kubernetes.io/component: egress
spec:
  configPatches:
    # istio-agent pulls images only for filters that come by extension discovery.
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
                    http_uri: { uri: from-images.env, cluster: _, timeout: 30s }
                    sha256: from-images.env
              configuration:
                "@type": type.googleapis.com/google.protobuf.StringValue
                # From the base's egress.yaml and both.yaml.
                value: "{}"

    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_OUTBOUND
        # An older proxy cannot run this filter upstream, and would refuse the whole listener.
        proxy: &from-1-26 { proxyVersion: '^1\.(2[6-9]|[3-9][0-9])\b' }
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
              - name: jwt-split-egress
                config_discovery:
                  config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
                  type_urls:
                    - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                    - type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                  # After a failed pull istio-agent sends an RBAC filter, which cannot run here.
                  # Envoy refuses it and keeps this one, which does nothing.
                  default_config:
                    "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
    - applyTo: HTTP_FILTER
      match: { context: GATEWAY, proxy: *from-1-26, listener: *router }
      patch: *upstream-filters

    # That refusal also ends Envoy's wait for the ingress plugin, which would answer 500 until its
    # own configuration came. So it gets a default too, under each name that Istio has for it.
    # If the plugin is not in istio-system, put its namespace in both names.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter:
                name: &until-1-29 extensions.istio.io/wasmplugin/istio-system.jwt-split-ingress
      patch:
        operation: REPLACE
        value:
          name: *until-1-29
          config_discovery: &with-default
            config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter:
                name: &from-1-30 extensions.istio.io/trafficextension/istio-system.jwt-split-ingress~istio-translated-wasmplugin
      patch:
        operation: REPLACE
        value:
          name: *from-1-30
          config_discovery: *with-default
