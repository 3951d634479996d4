# Sends each token to the same pod of cart, so that references pay. See docs/tuning.md.
# If the service has a DestinationRule already, put `loadBalancer` in that one instead.
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  name: cart
  namespace: shop
spec:
  host: cart.shop.svc.cluster.local
  trafficPolicy:
    loadBalancer:
      consistentHash:
        httpHeaderName: authorization
---
# Without a bound, all the calls of one busy token, such as a service account's, go to one pod.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: bounded-load-cart
  # The root namespace, since the callers may be anywhere.
  namespace: istio-system
spec:
  configPatches:
    - applyTo: CLUSTER
      match:
        cluster:
          service: cart.shop.svc.cluster.local
      patch:
        operation: MERGE
        value:
          common_lb_config:
            consistent_hashing_lb_config:
              # A caller passes a pod over once it has 1.5 times the average of its open requests.
              hash_balance_factor: 150
