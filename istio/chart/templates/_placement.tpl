{{/* Which proxies get a filter, and where in them it goes. */}}

{{- define "jwt-split.place" -}}
{{ .Values.place | default (or .Values.preset (eq .Values.runtime "native") | empty | ternary "ahead-of-router" "upstream") }}
{{- end }}

{{/* Not empty if plugins supply the modules, and EnvoyFilters only place them. */}}
{{- define "jwt-split.placesPlugins" -}}
{{ if and .Values.preset (eq .Values.runtime "wasm") }}true{{ end }}
{{- end }}

{{/* The values of `waypoints` that need resources, as JSON. One resource cannot reach both kinds of proxy. */}}
{{- define "jwt-split.proxyKinds" -}}
{{ if and .Values.preset .Values.ambient }}[false, true]{{ else }}[false]{{ end }}
{{- end }}

{{/* The labels of the pods in scope, as JSON. A mounted module is only for pods that say they have it. */}}
{{- define "jwt-split.podLabels" -}}
{{- $labels := deepCopy (.Values.scope.labels | default dict) }}
{{- if eq .Values.runtime "native" }}
  {{- $_ := set $labels "jwt-split" "native" }}
{{- else if .Values.localFile }}
  {{- $_ := set $labels "jwt-split" "mounted" }}
{{- end }}
{{- toJson $labels }}
{{- end }}

{{- define "jwt-split.everyWaypoint" -}}
targetRefs:
  - { group: gateway.networking.k8s.io, kind: GatewayClass, name: istio-waypoint }
{{- end }}

{{/* What istiod calls a plugin, as YAML: `old` until Istio 1.29, and `new` from 1.30. Takes a filter. */}}
{{- define "jwt-split.pluginNames" -}}
{{- $name := include "jwt-split.name" (dict "root" .root "name" (include "jwt-split.filterName" .)) }}
{{- $name = printf "%s.%s" (include "jwt-split.namespace" .root) $name }}
{{- if eq .root.Values.pluginKind "WasmPlugin" }}
old: extensions.istio.io/wasmplugin/{{ $name }}
new: extensions.istio.io/trafficextension/{{ $name }}~istio-translated-wasmplugin
{{- else }}
new: extensions.istio.io/trafficextension/{{ $name }}
{{- end }}
{{- end }}

{{/*
The groups of proxies that a patch is written for, as JSON. Each has a `proxy` to match, and the
`name` by which it asks istiod for the filter. Takes a filter.
*/}}
{{- define "jwt-split.proxyGroups" -}}
{{- $values := .root.Values }}
{{- $names := include "jwt-split.pluginNames" (merge (dict "isModule" true) .) | fromYaml }}
{{- /* An older proxy cannot run Wasm in the router, and would refuse the whole listener. */}}
{{- $from126 := `^1\.(2[6-9]|[3-9][0-9])\b` }}

{{- $versions := dict }}
{{- if eq $values.runtime "native" }}
  {{- /* An older proxy has no dynamic modules, and a newer one need not keep this ABI. */}}
  {{- $versions = dict (include "jwt-split.extensionName" .) `^1\.3[12]\b` }}
{{- else if not $values.preset }}
  {{- $versions = dict (include "jwt-split.extensionName" .) (eq .side "egress" | ternary $from126 "") }}
{{- else if $names.old }}
  {{- /* A patch cannot match on istiod's version, so the proxy's stands for it. */}}
  {{- $versions = dict $names.old `^1\.2[6-9]\b` $names.new `^1\.[3-9][0-9]\b` }}
{{- else }}
  {{- $versions = dict $names.new $from126 }}
{{- end }}

{{- $groups := list }}
{{- /* One EnvoyFilter for all namespaces changes in one step. Two that reached one router would collide. */}}
{{- range $namespace := $values.scope.namespaces | default (list "") }}
  {{- range $name, $version := $versions }}
    {{- $metadata := dict }}
    {{- if $namespace }}{{ $_ := set $metadata "NAMESPACE" $namespace }}{{ end }}
    {{- /* Waypoints ignore selectors, so one that has the module says so here. */}}
    {{- if and $.waypoints (eq $values.runtime "native") }}{{ $_ := set $metadata "JWT_SPLIT" "native" }}{{ end }}
    {{- $proxy := dict }}
    {{- if $metadata }}{{ $_ := set $proxy "metadata" $metadata }}{{ end }}
    {{- if $version }}{{ $_ := set $proxy "proxyVersion" $version }}{{ end }}
    {{- $groups = append $groups (dict "name" $name "proxy" $proxy) }}
  {{- end }}
{{- end }}
{{- toJson $groups }}
{{- end }}
