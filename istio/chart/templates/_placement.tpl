{{/* Where the filters go, and where their modules come from. */}}

{{- define "jwt-split.namespace" -}}
{{ .Values.scope.namespace | default .Values.rootNamespace }}
{{- end }}

{{- define "jwt-split.place" -}}
{{ .Values.place | default (eq .Values.runtime "native" | ternary "upstream" "ahead-of-router") }}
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

{{/* Takes `root` and `side`, as do all that follow. */}}
{{- define "jwt-split.metadata" -}}
metadata:
  name: jwt-split-{{ .side }}{{ if .waypoints }}-waypoints{{ end }}
  namespace: {{ include "jwt-split.namespace" .root | quote }}
  labels:
    app.kubernetes.io/name: jwt-split
    app.kubernetes.io/component: {{ .side }}
{{- end }}

{{- define "jwt-split.digest" -}}
{{- $pins := .root.Files.Get "pins.yaml" | fromYaml }}
{{- get .root.Values.digests .side | default (get $pins.digests .side) }}
{{- end }}

{{- define "jwt-split.url" -}}
{{- if .root.Values.localFile -}}
file:///var/local/lib/jwt-split/{{ .side }}.wasm
{{- else }}
  {{- $registry := .root.Values.registry | default (.root.Files.Get "pins.yaml" | fromYaml).registry }}
  {{- $registry = regexReplaceAll "^[a-z]+://|/$" $registry "" }}
  {{- /* With no dot or port in the host, istio-agent would pull a stranger's image from Docker Hub. */}}
  {{- if not (regexMatch `^(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9.-]+:[0-9]+)(/[a-z0-9._-]+)*$` $registry) }}
    {{- fail "set `registry` to a host and a lower-case path, such as registry.example.com/mesh, or run istio/images/push.sh" }}
  {{- end }}
  {{- $digest := include "jwt-split.digest" . -}}
oci://{{ $registry }}/jwt-split-{{ .side }}{{ if $digest }}@{{ $digest }}{{ else }}:{{ .root.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}
