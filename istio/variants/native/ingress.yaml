# Written by istio/generate.sh from the chart.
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
  workloadSelector:
    labels: {"jwt-split":"native"}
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
              "@type": type.googleapis.com/google.protobuf.StringValue
              value: "{\"dictionaries\":[]}"
    # Ahead of RequestAuthentication, and of a CUSTOM policy's authorizer.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        proxy: {"proxyVersion":"^1\\.3[12]\\b"}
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
