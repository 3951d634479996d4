{{- if not (include "jwt-split.enabled" .) }}
{{- else if eq (include "jwt-split.place" .) "ahead-of-router" }}
{{ include "jwt-split.plugin" (dict "root" . "side" "egress") }}
{{- else }}
{{- range $waypoints := include "jwt-split.proxyKinds" . | fromJsonArray }}
{{- $egress := dict "root" $ "side" "egress" "waypoints" $waypoints }}
{{- $router := dict "filter" "envoy.filters.http.router" "listener" ($waypoints | ternary "main_internal" "") }}
---
{{ include "jwt-split.envoyFilter" $egress }}
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    {{- range $group := include "jwt-split.proxyGroups" $egress | fromJsonArray }}
    {{- range $waypoints | ternary (list "SIDECAR_INBOUND") (list "SIDECAR_OUTBOUND" "GATEWAY") }}
    {{- include "jwt-split.httpFilterPatch" (merge (dict "context" . "proxy" $group.proxy) $router) | nindent 4 }}
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": {{ include "jwt-split.type" "router.v3.Router" }}
            upstream_http_filters:
              - name: {{ $group.name }}
                {{- include "jwt-split.discovery" $egress | nindent 16 }}
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": {{ include "jwt-split.type" "upstream_codec.v3.UpstreamCodec" }}
    {{- end }}
    {{- end }}

    {{- if and (eq $.Values.runtime "wasm") (not $.Values.preset) }}
    # After a failed pull, Envoy refuses what it is sent for the egress filter. That ends its wait for
    # the ingress plugin too, which would answer 500 until its own configuration came. So it gets a
    # default, under each name that Istio has for it. The names hold the plugin's namespace.
    {{- $ingress := dict "root" $ "side" "ingress" }}
    {{- $names := include "jwt-split.pluginNames" $ingress | fromYaml }}
    {{- range $name := list $names.old $names.new | compact }}
    {{- include "jwt-split.httpFilterPatch" (dict "context" "SIDECAR_INBOUND" "filter" $name) | nindent 4 }}
      patch:
        operation: REPLACE
        value:
          name: {{ $name }}
          {{- include "jwt-split.discovery" $ingress | nindent 10 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
