{{/* A filter as a WasmPlugin or a TrafficExtension. Takes `root` and `side`, and perhaps `waypoints` and `isModule`. */}}
{{- define "jwt-split.plugin" -}}
{{- $values := .root.Values -}}
apiVersion: extensions.istio.io/v1alpha1
kind: {{ $values.pluginKind }}
{{ include "jwt-split.filterMetadata" . }}
spec:
  {{- with include "jwt-split.podLabels" .root | fromJson }}
  selector:
    matchLabels: {{ toJson . }}
  {{- end }}
  {{- if .waypoints }}
  {{- include "jwt-split.everyWaypoint" . | nindent 2 }}
  {{- end }}
  {{- if .isModule }}
  # No listener serves Envoy's admin port, so Istio puts this nowhere. An EnvoyFilter places it.
  match:
    - { mode: SERVER, ports: [{ number: 15000 }] }
  {{- else if eq .side "egress" }}
  # No phase and no priority: that is the last place, after a gateway's own authentication.
  match:
    - mode: CLIENT
  {{- else }}
  # Ahead of RequestAuthentication, and of every plugin with a lower priority or none.
  match:
    - mode: SERVER
  phase: AUTHN
  priority: 10000
  {{- end }}
  {{- if eq $values.pluginKind "WasmPlugin" }}
  {{- include "jwt-split.wasm" . | nindent 2 }}
  {{- else }}
  wasm:
    {{- include "jwt-split.wasm" . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "jwt-split.wasm" -}}
url: {{ include "jwt-split.url" . | quote }}
{{- with .root.Values.imagePullSecret }}
imagePullSecret: {{ toJson . }}
{{- end }}
failStrategy: FAIL_OPEN
pluginConfig:
  {{- include "jwt-split.config" . | fromJson | toPrettyJson | nindent 2 }}
{{- end }}
