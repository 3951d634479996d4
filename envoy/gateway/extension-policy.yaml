# The egress filter on Envoy Gateway, before routing. Not run: see docs/envoy.md.
# It compresses nothing on routes where a SecurityPolicy verifies the JWT. There, use upstream.yaml.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyExtensionPolicy
metadata:
  name: jwt-split
  namespace: shop
spec:
  targetRefs:
    - { group: gateway.networking.k8s.io, kind: Gateway, name: edge }
  wasm:
    - name: jwt-split-egress
      code:
        type: Image
        image:
          # The `egress` line of istio/base/images.env, once the images are pushed.
          url: oci://registry.invalid/jwt-split-egress@sha256:0000000000000000000000000000000000000000000000000000000000000000
      # Otherwise an image that cannot be pulled fails every route.
      failOpen: true
      config:
        # Clusters are named after route rules, such as grpcroute/shop/cart/rule/0.
        destinations: ["grpcroute/shop/*", "httproute/shop/*"]
        # Those whose every endpoint has the ingress filter. No others are compressed for.
        covered_destinations: ["grpcroute/shop/cart/*"]
        dictionaries: []
---
# Lets authorization and rate limits see the token. It moves the gateway's other Wasm filters too.
# Name it in the Gateway's infrastructure.parametersRef, or add this to the EnvoyProxy named there.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata:
  name: edge
  namespace: shop
spec:
  # An entry counts only if the listener has that filter.
  filterOrder:
    - { name: envoy.filters.http.wasm, after: envoy.filters.http.rbac }
    - { name: envoy.filters.http.wasm, after: envoy.filters.http.local_ratelimit }
    - { name: envoy.filters.http.wasm, after: envoy.filters.http.ratelimit }
