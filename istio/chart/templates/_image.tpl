{{/* Where a Wasm module comes from. Each takes `root` and `side`. */}}

{{- define "jwt-split.digest" -}}
{{- $pins := .root.Files.Get "pins.yaml" | fromYaml }}
{{- get .root.Values.digests .side | default (get $pins.digests .side) }}
{{- end }}

{{- define "jwt-split.url" -}}
{{- $registry := .root.Values.registry | default (.root.Files.Get "pins.yaml" | fromYaml).registry }}
{{- $registry = regexReplaceAll "^[a-z]+://|/$" $registry "" }}
{{- /* With no dot or port in the host, istio-agent would pull a stranger's image from Docker Hub. */}}
{{- if not (regexMatch `^(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9.-]+:[0-9]+)(/[a-z0-9._-]+)*$` $registry) }}
  {{- fail "set `registry` to a host and a lower-case path, such as registry.example.com/mesh, or run istio/images/push.sh" }}
{{- end }}
{{- $digest := include "jwt-split.digest" . -}}
oci://{{ $registry }}/jwt-split-{{ .side }}{{ if $digest }}@{{ $digest }}{{ else }}:{{ .root.Chart.AppVersion }}{{ end }}
{{- end }}
