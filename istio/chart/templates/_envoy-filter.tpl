{{/* The parts of a filter's EnvoyFilter. istio/variants has the same, with the reason for each. */}}

{{/* Takes `root` and `side`. */}}
{{- define "jwt-split.extensionName" -}}
jwt-split-{{ if eq .root.Values.runtime "native" }}native-{{ end }}{{ .side }}
{{- end }}

{{/* The resource, as far as the patch that defines the filter. Takes `root` and `side`. */}}
{{- define "jwt-split.envoyFilter" -}}
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
{{ include "jwt-split.metadata" . }}
spec:
  {{- with include "jwt-split.podLabels" .root | fromJson }}
  workloadSelector:
    labels: {{ toJson . }}
  {{- end }}
  configPatches:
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

{{/* The start of a patch of HTTP filters. Takes `root`, `context` and perhaps the `filter` to match. */}}
{{- define "jwt-split.httpFilterPatch" -}}
- applyTo: HTTP_FILTER
  match:
    context: {{ .context }}
    {{- if eq .root.Values.runtime "native" }}
    proxy: { proxyVersion: '^1\.3[12]\b' }
    {{- else if eq (.filter | default "") "envoy.filters.http.router" }}
    proxy: { proxyVersion: '^1\.(2[6-9]|[3-9][0-9])\b' }
    {{- end }}
    listener:
      filterChain:
        filter:
          name: envoy.filters.network.http_connection_manager
          {{- with .filter }}
          subFilter: { name: {{ quote . }} }
          {{- end }}
{{- end }}

{{/* A filter that comes by discovery, and does nothing until it has. Takes `root` and `side`. */}}
{{- define "jwt-split.discovery" -}}
{{- $isNative := eq .root.Values.runtime "native" }}
{{- $standIn := or $isNative (eq .side "egress") | ternary "header_mutation.v3.HeaderMutation" "rbac.v3.RBAC" -}}
config_discovery:
  config_source: { ads: {}, initial_fetch_timeout: 0s, resource_api_version: V3 }
  type_urls:
    - {{ include "jwt-split.type" ($isNative | ternary "dynamic_modules.v3.DynamicModuleFilter" "wasm.v3.Wasm") }}
    - {{ include "jwt-split.type" $standIn }}
  default_config:
    "@type": {{ include "jwt-split.type" $standIn }}
{{- end }}

{{- define "jwt-split.type" -}}
type.googleapis.com/envoy.extensions.filters.http.{{ . }}
{{- end }}
