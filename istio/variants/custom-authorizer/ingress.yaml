apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-ingress
  namespace: from-the-base
  labels:
    app.kubernetes.io/name: jwt-split
    app.kubernetes.io/component: ingress
spec:
  configPatches:
    # istio-agent pulls images only for filters that come by extension discovery.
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
                    http_uri: { uri: from-images.env, cluster: _, timeout: 30s }
                    sha256: from-images.env
              configuration:
                "@type": type.googleapis.com/google.protobuf.StringValue
                # From both.yaml.
                value: "{}"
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
              # What istio-agent sends when the pull fails. Without it, that would stop traffic.
              - type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
            # Once Envoy has refused any extension, it serves without waiting for this one.
            default_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
