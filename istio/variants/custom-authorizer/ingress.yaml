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
  configPatches:
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: jwt-split-ingress
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
            config:
              name: jwt-split-ingress
              failure_policy: FAIL_OPEN
              vm_config:
                runtime: envoy.wasm.runtime.v8
                code:
                  remote:
                    http_uri: { uri: "oci://registry.invalid/jwt-split-ingress@sha256:0000000000000000000000000000000000000000000000000000000000000000", cluster: _, timeout: 30s }
                    sha256: "0000000000000000000000000000000000000000000000000000000000000000"
              configuration:
                "@type": type.googleapis.com/google.protobuf.StringValue
                value: "{\"dictionaries\":[]}"
    # Ahead of RequestAuthentication, and of a CUSTOM policy's authorizer.
    - applyTo: HTTP_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-ingress
          config_discovery:
            config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
            type_urls:
              - type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            # It runs while the proxy has no module.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
