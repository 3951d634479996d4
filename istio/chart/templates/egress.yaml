{{- $egress := dict "root" . "side" "egress" }}
{{- if eq (include "jwt-split.place" .) "ahead-of-router" }}
{{ include "jwt-split.plugin" $egress }}
{{- else }}
{{ include "jwt-split.envoyFilter" $egress }}
    {{- range list "SIDECAR_OUTBOUND" "GATEWAY" }}
    {{- include "jwt-split.httpFilterPatch" (dict "root" $ "context" . "filter" "envoy.filters.http.router") | nindent 4 }}
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": {{ include "jwt-split.type" "router.v3.Router" }}
            upstream_http_filters:
              - name: {{ include "jwt-split.extensionName" $egress }}
                {{- include "jwt-split.discovery" $egress | nindent 16 }}
              - name: envoy.filters.http.upstream_codec
                typed_config:
                  "@type": {{ include "jwt-split.type" "upstream_codec.v3.UpstreamCodec" }}
    {{- end }}

    {{- if eq .Values.runtime "wasm" }}
    {{- /* A default for the ingress plugin, under each name that Istio has for it. */}}
    {{- $names := list "wasmplugin/%s.jwt-split-ingress" "trafficextension/%s.jwt-split-ingress~istio-translated-wasmplugin" }}
    {{- range eq .Values.pluginKind "WasmPlugin" | ternary $names (list "trafficextension/%s.jwt-split-ingress") }}
    {{- $name := printf (print "extensions.istio.io/" .) (include "jwt-split.namespace" $) }}
    {{- include "jwt-split.httpFilterPatch" (dict "root" $ "context" "SIDECAR_INBOUND" "filter" $name) | nindent 4 }}
      patch:
        operation: REPLACE
        value:
          name: {{ $name }}
          {{- include "jwt-split.discovery" (dict "root" $ "side" "ingress") | nindent 10 }}
    {{- end }}
    {{- end }}
{{- end }}
