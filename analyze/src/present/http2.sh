# Each service needs a port named http, and a sidecar in every pod. If it has a
# DestinationRule, even by a wildcard, put the policy there. See docs/http2.md.
kubectl apply -f istio/http2.yaml && sleep 10
for host in HOSTS; do
IFS=. read -r name namespace _ <<< "$host"
kubectl apply --server-side --field-manager jwt-split-http2 -f - << END
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: "jwt-split-$name", namespace: "$namespace"}
spec:
  host: $host
  trafficPolicy: {connectionPool: {http: {h2UpgradePolicy: UPGRADE}}}
END
done
