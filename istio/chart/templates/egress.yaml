{{- /* Takes a patch's parts, the router's `newName`, and the `egress` filter. */}}
{{- define "jwt-split.routerPatch" -}}
{{ include "jwt-split.patch" . }}
    value:
      name: {{ .newName }}
      typed_config:
        "@type": {{ include "jwt-split.type" "router.v3.Router" }}
        upstream_http_filters:
          {{- include "jwt-split.upstreamChain" .egress | nindent 10 }}
{{- end }}

{{- /* Takes `context`, `proxy`, and perhaps the `egress` filter. Each such patch undoes an earlier one. */}}
{{- define "jwt-split.blackHolePatch" -}}
- applyTo: CLUSTER
  match:
    context: {{ .context }}
    proxy: {{ toJson .proxy }}
    cluster: { name: BlackHoleCluster }
  patch:
    operation: MERGE
    value:
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: { http_protocol_options: {} }
          {{- with .egress }}
          http_filters:
            {{- include "jwt-split.upstreamChain" . | nindent 12 }}
          {{- end }}
{{- end }}

{{- /* Takes the egress filter. */}}
{{- define "jwt-split.upstreamChain" -}}
- {{ . | indent 2 | trim }}
- name: envoy.filters.http.upstream_codec
  typed_config:
    "@type": {{ include "jwt-split.type" "upstream_codec.v3.UpstreamCodec" }}
{{- end }}

{{- if include "jwt-split.isRecommended" . }}
{{- $router := "envoy.filters.http.router" }}
{{- $nativeRouter := "jwt-split-native-router" }}
{{- range $waypoints := include "jwt-split.proxyKinds" . | fromJsonArray }}
{{- $egress := dict "root" $ "side" "egress" "waypoints" $waypoints }}
{{- $hasNative := ne $.Values.runtime "wasm" }}
{{- if or $hasNative (include "jwt-split.runsWasm" $egress) }}
---
{{ include "jwt-split.envoyFilter" $egress }}
    # MERGE appends, and the list must end with the codec: a router can take only one such patch.
    # No match can be negated, so a native proxy's router has another name until the last patch.
    {{- range $proxies := include "jwt-split.proxies" $ | fromJsonArray }}
    {{- range $context := $waypoints | ternary (list "SIDECAR_INBOUND") (list "SIDECAR_OUTBOUND" "GATEWAY") }}
    {{- $patch := dict "operation" "MERGE" "context" $context "filter" $router "listener" ($waypoints | ternary "main_internal" "") }}
    {{- if $hasNative }}
    {{- $native := dict "proxy" $proxies.native "newName" $nativeRouter "egress" (include "jwt-split.nativeFilter" $egress) }}
    {{- include "jwt-split.routerPatch" (merge $native $patch) | nindent 4 }}
    {{- end }}
    {{- if include "jwt-split.runsWasm" (merge (dict "context" $context) $egress) }}
    {{- $wasm := dict "proxy" $proxies.wasm "newName" $router "egress" (include "jwt-split.wasmFilter" $egress) }}
    {{- include "jwt-split.routerPatch" (merge $wasm $patch) | nindent 4 }}
    # A failed pull ends Envoy's wait for every plugin, and those that it lacks then answer 500. Clusters
    # start before listeners, so naming the filter in one that takes no calls gets its pull over first.
    {{- $context = $waypoints | ternary "ANY" $context }}
    {{- include "jwt-split.blackHolePatch" (merge (dict "context" $context) $wasm) | nindent 4 }}
    {{- if $hasNative }}
    {{- include "jwt-split.blackHolePatch" (dict "context" $context "proxy" $proxies.native) | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- end }}
    {{- end }}
    {{- include "jwt-split.patch" (dict "operation" "MERGE" "filter" $nativeRouter) | nindent 4 }}
        value: { name: {{ $router }} }
{{- end }}
{{- end }}
{{- end }}
