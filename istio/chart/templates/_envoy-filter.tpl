{{/* The parts of a filter's EnvoyFilter. Unless noted, each takes `root`, `side` and `waypoints`. */}}

{{/* The resource, as far as its patches of HTTP filters. */}}
{{- define "jwt-split.envoyFilter" -}}
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
{{ include "jwt-split.filterMetadata" . }}
spec:
  {{- if .waypoints }}
  {{- include "jwt-split.everyWaypoint" . | nindent 2 }}
  {{- else if .root.Values.scope.labels }}
  workloadSelector:
    labels: {{ toJson .root.Values.scope.labels }}
  {{- end }}
  {{- if eq .side "ingress" }}
  # Applied after other EnvoyFilters, so that it also goes ahead of what they insert first.
  priority: 10000
  {{- end }}
  configPatches:
    {{- if ne .root.Values.runtime "wasm" }}
    - applyTo: EXTENSION_CONFIG
      patch:
        operation: ADD
        value:
          name: jwt-split-native-{{ .side }}
          typed_config:
            "@type": {{ include "jwt-split.type" "dynamic_modules.v3.DynamicModuleFilter" }}
            dynamic_module_config:
              module: { local: { filename: /var/local/lib/jwt-split/libjwt_split.so } }
              # The Wasm filters' prefix, which Istio's stats matcher lets through.
              metrics_namespace: wasmcustom
            filter_name: {{ .side }}
            filter_config:
              "@type": type.googleapis.com/google.protobuf.Struct
              value: {{ include "jwt-split.config" . }}
    {{- end }}
{{- end }}

{{/* A patch of HTTP filters. Takes its `operation`, and any of `context`, `proxy`, `listener`, `filter` and `value`. */}}
{{- define "jwt-split.patch" -}}
- applyTo: HTTP_FILTER
  match:
    {{- with .context }}
    context: {{ . }}
    {{- end }}
    {{- with .proxy }}
    proxy: {{ toJson . }}
    {{- end }}
    listener:
      {{- with .listener }}
      name: {{ . }}
      {{- end }}
      filterChain:
        filter:
          name: envoy.filters.network.http_connection_manager
          {{- with .filter }}
          subFilter: { name: {{ quote . }} }
          {{- end }}
  patch:
    operation: {{ .operation }}
    {{- with .value }}
    value:
      {{- . | nindent 6 }}
    {{- end }}
{{- end }}

{{/* What istiod calls the filter's plugin. */}}
{{- define "jwt-split.wasmName" -}}
{{- $name := include "jwt-split.filterName" (merge (dict "isModule" true) .) -}}
extensions.istio.io/trafficextension/{{ include "jwt-split.namespace" .root }}.
{{- include "jwt-split.name" (dict "root" .root "name" $name) }}
{{- if eq .root.Values.pluginKind "WasmPlugin" }}~istio-translated-wasmplugin{{ end }}
{{- end }}

{{- define "jwt-split.wasmFilter" -}}
{{- /* After a failed pull istio-agent sends an RBAC filter that allows all. The router cannot run one. */}}
{{- $standIn := eq .side "egress" | ternary "header_mutation.v3.HeaderMutation" "rbac.v3.RBAC" -}}
name: {{ include "jwt-split.wasmName" . }}
{{- /* A plugin is another resource, which may be missing. A proxy must not wait for it forever. */}}
{{ include "jwt-split.discovery" (dict "side" .side "type" "wasm.v3.Wasm" "standIn" $standIn "patience" "30s") }}
{{- end }}

{{- define "jwt-split.nativeFilter" -}}
{{- $types := dict "type" "dynamic_modules.v3.DynamicModuleFilter" "standIn" "header_mutation.v3.HeaderMutation" -}}
name: jwt-split-native-{{ .side }}
{{ include "jwt-split.discovery" (merge (dict "side" .side "patience" "0s") $types) }}
{{- end }}

{{/* Takes `side`, the filter's `type`, the type of its `standIn`, and the `patience` of a new proxy. */}}
{{- define "jwt-split.discovery" -}}
config_discovery:
  config_source: { ads: {}, initial_fetch_timeout: {{ .patience }}, resource_api_version: V3 }
  type_urls:
    - {{ include "jwt-split.type" .type }}
    - {{ include "jwt-split.type" .standIn }}
  # It runs while the proxy has no module.
  default_config:
    "@type": {{ include "jwt-split.type" .standIn }}
    {{- if eq .side "egress" }}
    # A retry may still carry the offer of a module that has just gone.
    mutations: { response_mutations: [{ remove: x-jwt-split-answer }] }
    {{- end }}
{{- end }}

{{/* Takes the type of one of Envoy's HTTP filters, without the start that they share. */}}
{{- define "jwt-split.type" -}}
type.googleapis.com/envoy.extensions.filters.http.{{ . }}
{{- end }}
