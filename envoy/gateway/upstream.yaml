# The egress filter on Envoy Gateway, after load balancing. Not run: see docs/envoy.md.
# It needs extensionApis.enableEnvoyPatchPolicy, and the module in the namespace of the proxy's pods:
#   kubectl -n envoy-gateway-system create configmap jwt-split-egress --from-file dist/egress.wasm

# Name it in the Gateway's infrastructure.parametersRef, or add this to the EnvoyProxy named there.
# Let the pods roll before you apply the patch below: Envoy rejects a listener whose module is missing.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata:
  name: edge
  namespace: shop
spec:
  provider:
    type: Kubernetes
    kubernetes:
      envoyDeployment:
        pod:
          volumes: [{ name: jwt-split, configMap: { name: jwt-split-egress } }]
        container:
          volumeMounts: [{ name: jwt-split, mountPath: /etc/jwt-split, readOnly: true }]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata:
  name: jwt-split
  namespace: shop
spec:
  targetRef: { group: gateway.networking.k8s.io, kind: Gateway, name: edge }
  type: JSONPatch
  jsonPatches:
    - type: type.googleapis.com/envoy.config.listener.v3.Listener
      # Namespace, Gateway and listener. With the runtime flag XDSNameSchemeV2 it is tcp-443.
      name: shop/edge/https
      operation:
        op: add
        jsonPath: "..http_filters[?(@.name=='envoy.filters.http.router')].typed_config"
        path: upstream_http_filters
        value:
          - name: jwt-split-egress
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              config:
                name: jwt-split-egress
                failure_policy: FAIL_OPEN
                vm_config:
                  runtime: envoy.wasm.runtime.v8
                  code: { local: { filename: /etc/jwt-split/egress.wasm } }
                configuration:
                  "@type": type.googleapis.com/google.protobuf.StringValue
                  value: '{"destinations": ["grpcroute/shop/*", "httproute/shop/*"]}'
          - name: envoy.filters.http.upstream_codec
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
---
# Envoy Gateway retries nothing unless told to. This sends a token again, whole, if the receiver could
# not restore it. It retries any other UNAVAILABLE too.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata:
  name: jwt-split
  namespace: shop
spec:
  targetRefs:
    - { group: gateway.networking.k8s.io, kind: Gateway, name: edge }
  retry:
    numRetries: 2
    retryOn: { triggers: [unavailable, cancelled] }
