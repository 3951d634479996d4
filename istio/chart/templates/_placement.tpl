{{/* Which proxies get which build of a filter. */}}

{{/* Not empty if EnvoyFilters place the filters. */}}
{{- define "jwt-split.isRecommended" -}}
{{ if and .Values.enabled (eq .Values.preset "recommended") }}true{{ end }}
{{- end }}

{{/* The values of `waypoints` that need resources, as JSON. One resource cannot reach both kinds of proxy. */}}
{{- define "jwt-split.proxyKinds" -}}
{{- $isSelective := or .Values.scope.namespace .Values.scope.labels -}}
{{ if and (include "jwt-split.isRecommended" .) .Values.ambient (not $isSelective) }}[false, true]{{ else }}[false]{{ end }}
{{- end }}

{{/* Not empty if these proxies may run Wasm. Takes `root`, and `waypoints` or a patch's `context`. */}}
{{- define "jwt-split.runsWasm" -}}
{{- $isGateway := or .waypoints (eq (toString .context) "GATEWAY") -}}
{{ if and (ne .root.Values.runtime "native") (or (not $isGateway) (eq .root.Values.gateways "wasm")) }}true{{ end }}
{{- end }}

{{- define "jwt-split.everyWaypoint" -}}
targetRefs:
  - { group: gateway.networking.k8s.io, kind: GatewayClass, name: istio-waypoint }
{{- end }}

{{/*
The `match.proxy` of a patch for each namespace in scope, as JSON: `any` proxy, one that could run
`wasm`, and one that runs the `native` module. One EnvoyFilter for all namespaces changes in one step.
*/}}
{{- define "jwt-split.proxies" -}}
{{- $proxies := list }}
{{- range $namespace := .Values.scope.namespaces | default (list "") }}
  {{- $any := $namespace | empty | ternary dict (dict "metadata" (dict "NAMESPACE" $namespace)) }}
  {{- /* The Envoy of Istio 1.27 to 1.29 can crash when it gets its first Wasm module. */}}
  {{- $wasm := merge (dict "proxyVersion" `^1\.[3-9][0-9]\b`) $any }}
  {{- $native := merge (include "jwt-split.nativeProxy" $ | fromJson) $any }}
  {{- $proxies = append $proxies (dict "any" $any "wasm" $wasm "native" $native) }}
{{- end }}
{{- toJson $proxies }}
{{- end }}

{{/* The image sets the metadata. An older proxy has no dynamic modules, and a newer need not keep this ABI. */}}
{{- define "jwt-split.nativeProxy" -}}
{{ dict "proxyVersion" `^1\.3[12]\b` "metadata" (dict "JWT_SPLIT" "native") | toJson }}
{{- end }}
