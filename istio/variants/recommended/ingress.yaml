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
  # Applied after other EnvoyFilters, so that it also goes ahead of what they insert first.
  priority: 10000
  configPatches:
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
        proxy: {"proxyVersion":"^1\\.2[6-9]\\b"}
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: extensions.istio.io/wasmplugin/istio-system.jwt-split-ingress-module
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 30s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
    # That also reached the listener on which a sidecar ends HBONE tunnels, where there are no tokens.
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
              subFilter: { name: "extensions.istio.io/wasmplugin/istio-system.jwt-split-ingress-module" }
      patch:
        operation: REMOVE
