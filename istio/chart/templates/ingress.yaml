{{- if include "jwt-split.isRecommended" . }}
{{- range $waypoints := include "jwt-split.proxyKinds" . | fromJsonArray }}
{{- $ingress := dict "root" $ "side" "ingress" "waypoints" $waypoints }}
{{- $hasNative := ne $.Values.runtime "wasm" }}
{{- $inbound := dict "context" "SIDECAR_INBOUND" "listener" ($waypoints | ternary "main_internal" "") }}

{{- /* What a proxy without the native module gets. Each goes first, so this is the reverse of their order. */}}
{{- $filters := list }}
{{- if $waypoints }}
  {{- $filters = list (include "jwt-split.noOffers" $) (include "jwt-split.guard" $) }}
{{- else if include "jwt-split.runsWasm" $ingress }}
  {{- $filters = list (include "jwt-split.guard" $) }}
{{- end }}
{{- if include "jwt-split.runsWasm" $ingress }}
  {{- $filters = append $filters (include "jwt-split.wasmFilter" $ingress) }}
{{- end }}
{{- $native := include "jwt-split.nativeFilter" $ingress }}
---
{{ include "jwt-split.envoyFilter" $ingress }}
    # Ahead of RequestAuthentication, and of a CUSTOM policy's authorizer.
    {{- range $proxies := include "jwt-split.proxies" $ | fromJsonArray }}
    {{- range $filters }}
    {{- include "jwt-split.patch" (merge (dict "operation" "INSERT_FIRST" "proxy" $proxies.wasm "value" .) $inbound) | nindent 4 }}
    {{- end }}
    {{- if $hasNative }}
    {{- include "jwt-split.patch" (merge (dict "operation" "INSERT_FIRST" "proxy" $proxies.native "value" $native) $inbound) | nindent 4 }}
    {{- end }}
    {{- end }}

    {{- if and $hasNative $filters }}
    # A native proxy loads no Wasm, and cannot lose its module.
    {{- $proxy := include "jwt-split.nativeProxy" $ | fromJson }}
    {{- range $filters }}
    {{- include "jwt-split.patch" (merge (dict "operation" "REMOVE" "proxy" $proxy "filter" (fromYaml .).name) $inbound) | nindent 4 }}
    {{- end }}
    {{- end }}

    {{- if not $waypoints }}
    # Those also reached the listener on which a sidecar ends HBONE tunnels, where there are no tokens.
    {{- range append $filters $native }}
    {{- include "jwt-split.patch" (dict "operation" "REMOVE" "context" "SIDECAR_INBOUND" "listener" "connect_terminate" "filter" (fromYaml .).name) | nindent 4 }}
    {{- end }}
    # No client speaks to an ingress filter through a gateway, whatever its version or image. These go
    # last, since an earlier filter may make a credential of a cookie.
    {{- $last := dict "operation" "INSERT_BEFORE" "context" "GATEWAY" "filter" "envoy.filters.http.router" }}
    {{- range $proxies := include "jwt-split.proxies" $ | fromJsonArray }}
    {{- range list (include "jwt-split.gatewayGuard" $) (include "jwt-split.noOffers" $) }}
    {{- include "jwt-split.patch" (merge (dict "proxy" $proxies.any "value" .) $last) | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
