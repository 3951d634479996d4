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
                local SIGNED = "%f[%w_-](e[wy][%w_-]+=*%.e[wy][%w_-]+=*)%.[%w_-]"

                function envoy_on_request(request)
                  if left == 0 then return end
                  for name, value in pairs(request:headers()) do
                    -- An escape may touch a token, as in Bearer%20eyJ...
                    local text = name:sub(1, 1) == ":" and "" or value:gsub("%%%x%x", " ")
                    for unsigned in text:gmatch(SIGNED) do
                      if left > 0 and not seen[unsigned] then
                        seen[unsigned], left = true, left - 1
                        request:logWarn("jwt-split sample: " .. unsigned)
                      end
                    end
                  end
                end
