# A hash replaces least request and zone-aware routing. If a service has its own
# DestinationRule, put the policy in that one. See docs/hashing.md.
for host in HOSTS; do
IFS=. read -r name namespace _ <<< "$host"
kubectl apply --server-side --field-manager jwt-split-hash -f - << END
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: "jwt-split-$name", namespace: "$namespace"}
spec:
  host: $host
  trafficPolicy:
    loadBalancer: {consistentHash: {httpHeaderName: authorization}}
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: {name: "bounded-load-$name.$namespace", namespace: istio-system}
spec:
  configPatches:
    - applyTo: CLUSTER
      match: {cluster: {service: $host}}
      patch:
        operation: MERGE
        value:
          common_lb_config:
            consistent_hashing_lb_config: {hash_balance_factor: 150}
END
done
