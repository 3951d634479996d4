#!/usr/bin/env bash
# Usage: istio/tune.sh http2|hash SERVICE.NAMESPACE[.svc.DOMAIN]...
#
# Gives each Service HTTP/2 between sidecars or a hash on the token, as docs/tuning.md describes,
# and keeps what its DestinationRules already say. It skips a Service that the step would harm.
# It needs kubectl and jq. ROOT_NAMESPACE names Istio's root namespace, if that is not istio-system.
set -euo pipefail
cd "$(dirname "$0")"
step=${1:-} root=${ROOT_NAMESPACE:-istio-system} status=0

case $step in
  http2) policy='{"connectionPool": {"http": {"h2UpgradePolicy": "UPGRADE"}}}' ;;
  hash) policy='{"loadBalancer": {"simple": null, "consistentHash": {"httpHeaderName": "authorization"}}}' ;;
  *) sed -n 's/^# Usage/usage/p' tune.sh >&2 && exit 2 ;;
esac
shift

# The DestinationRules that match $host, each with its host in full. The most specific comes last.
matching_rules() {
  kubectl get destinationrules --all-namespaces -o json | jq --arg host "$host" --arg domain "$domain" '
    [.items[] | .host = if .spec.host | test("[.*]") then .spec.host
                        else "\(.spec.host).\(.metadata.namespace).\($domain)" end
     | select(.host as $it | $it == $host or ($it[:1] == "*" and ($host | endswith($it[1:]))))]
    | sort_by(.host | length)'
}

# Prints why the step would harm the Service, if it would.
harm() {
  local selector
  selector=$(kubectl -n "$namespace" get service "$name" -o json |
    jq -r '.spec.selector // {} | to_entries | map("\(.key)=\(.value)") | join(",")') || return
  if [[ $step == hash ]]; then
    jq -r 'select(any(.[].spec.trafficPolicy.loadBalancer; .zoneAwareLbSetting
        or (.consistentHash and .consistentHash.httpHeaderName != "authorization")))
      | "it has zone-aware routing, or a hash of its own"' <<<"$rules"
  elif [[ -z $selector ]]; then
    echo "it selects no pods, so its endpoints may have no sidecar"
  else
    kubectl -n "$namespace" get pods -l "$selector" -o json | jq -r '
      select(any(.items[].spec; all((.containers + .initContainers)[]; .name != "istio-proxy")))
      | "one of its pods has no sidecar"'
  fi
}

# Istio takes one rule for a host, so the host's own must start as a copy of the one that it hides.
own_rule() {
  jq --arg host "$host" --arg name "$name" --arg namespace "$namespace" --arg root "$root" '
    def last_in($it): map(select(.metadata.namespace == $it and .spec.workloadSelector == null))[-1];
    last_in($namespace) // last_in($root) | select(.host != $host)
    | {apiVersion: "networking.istio.io/v1", kind: "DestinationRule",
       metadata: {name: "jwt-split-\($name)", namespace: $namespace}, spec: (.spec + {host: $host})}' <<<"$rules"
}

if [[ $step == http2 ]]; then
  sed "s/namespace: istio-system/namespace: $root/" http2.yaml | kubectl apply -f -
  # Receivers must have it before any caller upgrades.
  sleep 10
fi
for service in "$@"; do
  IFS=. read -r name namespace domain <<<"$service"
  [[ $domain == svc.* ]] || domain=svc.cluster.local
  host=$name.$namespace.$domain
  rules=$(matching_rules)
  reason=$(harm) || reason="it cannot be read; name it as SERVICE.NAMESPACE"
  if [[ -n $reason ]]; then
    echo "warning: skipped $service: $reason" >&2
    status=1 && continue
  fi
  if [[ $step == hash ]]; then
    sed -e '1,/^---/d' -e "s/namespace: istio-system/namespace: $root/; s/cart.shop.svc.cluster.local/$host/" \
      -e "s/bounded-load-cart/bounded-load-$name.$namespace/" hash-on-token.yaml | kubectl apply -f -
  fi
  new=$(own_rule)
  [[ -z $new ]] || kubectl create -f - <<<"$new"
  matching_rules | jq -r --arg host "$host" '.[] | select(.host == $host).metadata | "\(.namespace) \(.name)"' |
    while read -r home rule; do
      kubectl -n "$home" patch destinationrule "$rule" --type merge -p "{\"spec\": {\"trafficPolicy\": $policy}}"
    done
done
exit $status
