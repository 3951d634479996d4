{{/* The parts of a filter's EnvoyFilter. Each takes a filter: `root`, `side` and perhaps `waypoints`. */}}

{{- define "jwt-split.extensionName" -}}
jwt-split-{{ if eq .root.Values.runtime "native" }}native-{{ end }}{{ .side }}
{{- end }}

{{/* The resource, as far as the patches that place the filter. */}}
{{- define "jwt-split.envoyFilter" -}}
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
{{ include "jwt-split.filterMetadata" . }}
spec:
  {{- $labels := include "jwt-split.podLabels" .root | fromJson }}
  {{- if .waypoints }}
  {{- include "jwt-split.everyWaypoint" . | nindent 2 }}
  {{- else if $labels }}
  workloadSelector:
    labels: {{ toJson $labels }}
  {{- end }}
  {{- if and .root.Values.preset (eq .side "ingress") }}
  # Applied after other EnvoyFilters, so that it also goes ahead of what they insert first.
  priority: 10000
  {{- end }}
  configPatches:
    {{- if not (include "jwt-split.placesPlugins" .root) }}
    {{- include "jwt-split.extension" . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* The patch that defines a filter which no plugin does. */}}
{{- define "jwt-split.extension" -}}
- applyTo: EXTENSION_CONFIG
  patch:
    operation: ADD
    value:
      name: {{ include "jwt-split.extensionName" . }}
      typed_config:
        {{- if eq .root.Values.runtime "native" }}
        "@type": {{ include "jwt-split.type" "dynamic_modules.v3.DynamicModuleFilter" }}
        dynamic_module_config:
          module: { local: { filename: /var/local/lib/jwt-split/libjwt_split.so } }
          # The Wasm filters' prefix, which Istio's stats matcher lets through.
          metrics_namespace: wasmcustom
        filter_name: {{ .side }}
        filter_config:
          "@type": type.googleapis.com/google.protobuf.StringValue
          value: {{ include "jwt-split.config" . | toJson }}
        {{- else }}
        "@type": {{ include "jwt-split.type" "wasm.v3.Wasm" }}
        config:
          name: jwt-split-{{ .side }}
          failure_policy: FAIL_OPEN
          vm_config:
            runtime: envoy.wasm.runtime.v8
            code:
              remote:
                http_uri: { uri: {{ include "jwt-split.url" . | quote }}, cluster: _, timeout: 30s }
                {{- /* istio-agent takes "nil" for no digest. */}}
                sha256: {{ include "jwt-split.digest" . | trimPrefix "sha256:" | default "nil" | quote }}
          configuration:
            "@type": type.googleapis.com/google.protobuf.StringValue
            value: {{ include "jwt-split.config" . | toJson }}
        {{- end }}
{{- end }}

{{/* The start of a patch of HTTP filters. Takes `context`, and perhaps `proxy`, `listener` and `filter`. */}}
{{- define "jwt-split.httpFilterPatch" -}}
- applyTo: HTTP_FILTER
  match:
    context: {{ .context }}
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
{{- end }}

{{/* A filter that comes by discovery, and a stand-in until it has. */}}
{{- define "jwt-split.discovery" -}}
{{- $isNative := eq .root.Values.runtime "native" }}
{{- /* After a failed pull istio-agent sends an RBAC filter that allows all. The router cannot run one. */}}
{{- $standIn := or $isNative (eq .side "egress") | ternary "header_mutation.v3.HeaderMutation" "rbac.v3.RBAC" }}
{{- /* A plugin is another resource, which may be missing. A proxy must not wait for it forever. */}}
{{- $patience := include "jwt-split.placesPlugins" .root | empty | ternary "0s" "30s" -}}
config_discovery:
  config_source: { ads: {}, initial_fetch_timeout: {{ $patience }}, resource_api_version: V3 }
  type_urls:
    - {{ include "jwt-split.type" ($isNative | ternary "dynamic_modules.v3.DynamicModuleFilter" "wasm.v3.Wasm") }}
    - {{ include "jwt-split.type" $standIn }}
  # It runs while the proxy has no module.
  default_config:
    "@type": {{ include "jwt-split.type" $standIn }}
    {{- if eq .side "egress" }}
    # A retry may still carry the offer of a module that has just gone.
    mutations: { response_mutations: [{ remove: x-jwt-split-answer }] }
    {{- end }}
{{- end }}

{{- define "jwt-split.type" -}}
type.googleapis.com/envoy.extensions.filters.http.{{ . }}
{{- end }}
