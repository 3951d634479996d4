# Written by istio/generate.sh from the chart. Its settings come from istio/base.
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
          name: jwt-split-native-egress
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
            dynamic_module_config:
              module: { local: { filename: /var/local/lib/jwt-split/libjwt_split.so } }
              # The Wasm filters' prefix, which Istio's stats matcher lets through.
              metrics_namespace: wasmcustom
            filter_name: egress
            filter_config:
              "@type": type.googleapis.com/google.protobuf.Struct
              value: {"covered_destinations":["from-base"],"destinations":["*.svc.cluster.local"],"dictionaries":[],"observe_only":false}
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    # No match can be negated, so a native proxy's router has another name until the last patch.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_OUTBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: MERGE
        value:
          name: jwt-split-native-router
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
          name: envoy.filters.http.router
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
    # A failed pull ends Envoy's wait for every plugin, and those that it lacks then answer 500. Clusters
    # start before listeners, so naming the filter in one that takes no calls gets its pull over first.
    - applyTo: CLUSTER
      match:
        context: SIDECAR_OUTBOUND
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
        cluster: { name: BlackHoleCluster }
      patch:
        operation: MERGE
        value:
          typed_extension_protocol_options:
            envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
              "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
              explicit_http_config: { http_protocol_options: {} }
              http_filters:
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
    - applyTo: CLUSTER
      match:
        context: SIDECAR_OUTBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        cluster: { name: BlackHoleCluster }
      patch:
        operation: MERGE
        value:
          typed_extension_protocol_options:
            envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
              "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
              explicit_http_config: { http_protocol_options: {} }
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: MERGE
        value:
          name: jwt-split-native-router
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
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-native-router" }
      patch:
        operation: MERGE
        value: { name: envoy.filters.http.router }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-egress-waypoints
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: egress
    app.kubernetes.io/name: jwt-split
spec:
  targetRefs:
    - { group: gateway.networking.k8s.io, kind: GatewayClass, name: istio-waypoint }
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
              "@type": type.googleapis.com/google.protobuf.Struct
              value: {"covered_destinations":["from-base"],"destinations":["*.svc.cluster.local"],"dictionaries":[],"observe_only":false}
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    # No match can be negated, so a native proxy's router has another name until the last patch.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          name: main_internal
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: MERGE
        value:
          name: jwt-split-native-router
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
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-native-router" }
      patch:
        operation: MERGE
        value: { name: envoy.filters.http.router }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-ingress
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: ingress
    app.kubernetes.io/name: jwt-split
spec:
  # Applied after other EnvoyFilters, so that it also goes ahead of what they insert first.
  priority: 10000
  configPatches:
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: jwt-split-native-ingress
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
            dynamic_module_config:
              module: { local: { filename: /var/local/lib/jwt-split/libjwt_split.so } }
              # The Wasm filters' prefix, which Istio's stats matcher lets through.
              metrics_namespace: wasmcustom
            filter_name: ingress
            filter_config:
              "@type": type.googleapis.com/google.protobuf.Struct
              value: {"dictionaries":[]}
    # Ahead of RequestAuthentication, and of a CUSTOM policy's authorizer.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-guard
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
            extension_config:
              name: refuse
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                default_source_code:
                  inline_string: |
                    function envoy_on_request(request)
                      local message = "jwt-split: the receiver has no ingress filter; send the whole token"
                      local kind = (request:headers():get("content-type") or "") .. "+"
                      request:respond({
                        [":status"] = "421",
                        ["grpc-status"] = kind:find("^application/grpc%+") and "1" or "14",
                        ["x-jwt-split-answer"] = "none refused",
                        ["x-jwt-split-error"] = message,
                      }, message)
                    end
            xds_matcher:
              matcher_list:
                matchers:
                  - predicate:
                      not_matcher:
                        or_matcher:
                          predicate:
                            - single_predicate:
                                input:
                                  name: header
                                  typed_config:
                                    "@type": type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                    header_name: "authorization"
                                value_match: { safe_regex: { google_re2: {}, regex: '[ \t]*([A-Za-z0-9-]* +)?split[0-9]+(\.\C*|[ \t]*)' } }
                            - single_predicate:
                                input:
                                  name: header
                                  typed_config:
                                    "@type": type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                    header_name: "x-jwt-packed"
                                value_match: { safe_regex: { google_re2: {}, regex: '\C*' } }
                    on_match:
                      action:
                        name: skip
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.common.matcher.action.v3.SkipFilter
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: extensions.istio.io/trafficextension/istio-system.jwt-split-ingress-module~istio-translated-wasmplugin
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 30s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-native-ingress
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
              - type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
    # A native proxy loads no Wasm, and cannot lose its module.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-guard" }
      patch:
        operation: REMOVE
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "extensions.istio.io/trafficextension/istio-system.jwt-split-ingress-module~istio-translated-wasmplugin" }
      patch:
        operation: REMOVE
    # Those also reached the listener on which a sidecar ends HBONE tunnels, where there are no tokens.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          name: connect_terminate
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-guard" }
      patch:
        operation: REMOVE
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          name: connect_terminate
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "extensions.istio.io/trafficextension/istio-system.jwt-split-ingress-module~istio-translated-wasmplugin" }
      patch:
        operation: REMOVE
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          name: connect_terminate
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-native-ingress" }
      patch:
        operation: REMOVE
    # No client speaks to an ingress filter through a gateway, whatever its version or image. These go
    # last, since an earlier filter may make a credential of a cookie.
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: INSERT_BEFORE
        value:
          name: jwt-split-guard
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            rules_stat_prefix: jwt-split
            rules:
              action: DENY
              policies:
                jwt-split-compressed-token:
                  permissions:
                    - header: { name: "authorization", string_match: { safe_regex: { regex: '[ \t]*([A-Za-z0-9-]* +)?split[0-9]+(\.\C*|[ \t]*)' } } }
                    - header: { name: "x-jwt-packed", string_match: { safe_regex: { regex: '\C*' } } }
                  principals:
                    # Unless this gateway compressed it: before a redirect, or in a plugin that awaits pruning.
                    - not_id:
                        filter_state: { key: wasm.jwt_split_egress_note, string_match: { safe_regex: { regex: '\C*' } } }
    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "envoy.filters.http.router" }
      patch:
        operation: INSERT_BEFORE
        value:
          name: jwt-split-no-offers
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            mutations: { request_mutations: [{ remove: x-jwt-split-offer }] }
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-ingress-waypoints
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: ingress
    app.kubernetes.io/name: jwt-split
spec:
  targetRefs:
    - { group: gateway.networking.k8s.io, kind: GatewayClass, name: istio-waypoint }
  # Applied after other EnvoyFilters, so that it also goes ahead of what they insert first.
  priority: 10000
  configPatches:
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: jwt-split-native-ingress
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
            dynamic_module_config:
              module: { local: { filename: /var/local/lib/jwt-split/libjwt_split.so } }
              # The Wasm filters' prefix, which Istio's stats matcher lets through.
              metrics_namespace: wasmcustom
            filter_name: ingress
            filter_config:
              "@type": type.googleapis.com/google.protobuf.Struct
              value: {"dictionaries":[]}
    # Ahead of RequestAuthentication, and of a CUSTOM policy's authorizer.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
        listener:
          name: main_internal
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-no-offers
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            mutations: { request_mutations: [{ remove: x-jwt-split-offer }] }
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"proxyVersion":"^1\\.[3-9][0-9]\\b"}
        listener:
          name: main_internal
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-guard
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
            extension_config:
              name: refuse
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                default_source_code:
                  inline_string: |
                    function envoy_on_request(request)
                      local message = "jwt-split: the receiver has no ingress filter; send the whole token"
                      local kind = (request:headers():get("content-type") or "") .. "+"
                      request:respond({
                        [":status"] = "421",
                        ["grpc-status"] = kind:find("^application/grpc%+") and "1" or "14",
                        ["x-jwt-split-answer"] = "none refused",
                        ["x-jwt-split-error"] = message,
                      }, message)
                    end
            xds_matcher:
              matcher_list:
                matchers:
                  - predicate:
                      not_matcher:
                        or_matcher:
                          predicate:
                            - single_predicate:
                                input:
                                  name: header
                                  typed_config:
                                    "@type": type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                    header_name: "authorization"
                                value_match: { safe_regex: { google_re2: {}, regex: '[ \t]*([A-Za-z0-9-]* +)?split[0-9]+(\.\C*|[ \t]*)' } }
                            - single_predicate:
                                input:
                                  name: header
                                  typed_config:
                                    "@type": type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                                    header_name: "x-jwt-packed"
                                value_match: { safe_regex: { google_re2: {}, regex: '\C*' } }
                    on_match:
                      action:
                        name: skip
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.common.matcher.action.v3.SkipFilter
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          name: main_internal
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-native-ingress
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.dynamic_modules.v3.DynamicModuleFilter
              - type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
    # A native proxy loads no Wasm, and cannot lose its module.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          name: main_internal
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-no-offers" }
      patch:
        operation: REMOVE
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"metadata":{"JWT_SPLIT":"native"},"proxyVersion":"^1\\.3[12]\\b"}
        listener:
          name: main_internal
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: { name: "jwt-split-guard" }
      patch:
        operation: REMOVE
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-egress-module
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: egress
    app.kubernetes.io/name: jwt-split
spec:
  # No listener serves Envoy's admin port, so Istio puts this nowhere. An EnvoyFilter places it.
  match:
    - { mode: SERVER, ports: [{ number: 15000 }] }
  url: "oci://registry.invalid/jwt-split-egress@sha256:0000000000000000000000000000000000000000000000000000000000000000"
  failStrategy: FAIL_OPEN
  pluginConfig:
    {
      "covered_destinations": [
        "from-base"
      ],
      "destinations": [
        "*.svc.cluster.local"
      ],
      "dictionaries": [],
      "observe_only": false
    }
---
apiVersion: extensions.istio.io/v1alpha1
kind: WasmPlugin
metadata:
  name: jwt-split-ingress-module
  namespace: "istio-system"
  labels:
    app.kubernetes.io/component: ingress
    app.kubernetes.io/name: jwt-split
spec:
  # No listener serves Envoy's admin port, so Istio puts this nowhere. An EnvoyFilter places it.
  match:
    - { mode: SERVER, ports: [{ number: 15000 }] }
  url: "oci://registry.invalid/jwt-split-ingress@sha256:0000000000000000000000000000000000000000000000000000000000000000"
  failStrategy: FAIL_OPEN
  pluginConfig:
    {
      "dictionaries": []
    }
