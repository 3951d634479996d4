# Logs samples for `jwt-split train` from the calls of pods labelled jwt-split-sampler=on.
# Signatures are cut off inside the proxy. The claims do reach its log: delete this when done.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-sampler
spec:
  workloadSelector:
    labels:
      jwt-split-sampler: "on"
  configPatches:
    - applyTo: HTTP_FILTER
      match:
        # GATEWAY for a gateway.
        context: SIDECAR_OUTBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: INSERT_FIRST
        value:
          name: jwt-split-sampler
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
            default_source_code:
              inline_string: |
                -- Each worker logs the first 500 distinct tokens of each listener.
                local seen, left = {}, 500

                function envoy_on_request(request)
                  if left == 0 then return end
                  local credential = request:headers():get("authorization") or ""
                  local unsigned = credential:match("^%a+ +(e[wy][%w_=-]+%.[%w_=-]+)%.[%w_=-]+$")
                  if unsigned and not seen[unsigned] then
                    seen[unsigned], left = true, left - 1
                    request:logWarn("jwt-split sample: " .. unsigned)
                  end
                end
