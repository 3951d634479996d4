{{- define "jwt-split.wasm" -}}
url: {{ include "jwt-split.url" . | quote }}
{{- with .root.Values.imagePullSecret }}
imagePullSecret: {{ toJson . }}
{{- end }}
failStrategy: FAIL_OPEN
pluginConfig:
  {{- include "jwt-split.config" . | fromJson | toPrettyJson | nindent 2 }}
{{- end }}

{{- range $waypoints := include "jwt-split.proxyKinds" . | fromJsonArray }}
{{- range $side := list "egress" "ingress" }}
{{- $plugin := dict "root" $ "side" $side "waypoints" $waypoints "isModule" (include "jwt-split.isRecommended" $) }}
{{- if and $.Values.enabled (include "jwt-split.runsWasm" $plugin) }}
{{- $labels := deepCopy ($.Values.scope.labels | default dict) }}
{{- if and (not $plugin.isModule) (eq $side "egress") (ne $.Values.gateways "wasm") }}
  {{- /* Gateways count as clients too. Istio gives this label to pods with a sidecar, and not to them. */}}
  {{- $_ := set $labels "security.istio.io/tlsMode" "istio" }}
{{- end }}
---
apiVersion: extensions.istio.io/v1alpha1
kind: {{ $.Values.pluginKind }}
{{ include "jwt-split.filterMetadata" $plugin }}
spec:
  {{- if $waypoints }}
  {{- include "jwt-split.everyWaypoint" . | nindent 2 }}
  {{- else if $labels }}
  selector:
    matchLabels: {{ toJson $labels }}
  {{- end }}
  {{- if $plugin.isModule }}
  # No listener serves Envoy's admin port, so Istio puts this nowhere. An EnvoyFilter places it.
  match:
    - { mode: SERVER, ports: [{ number: 15000 }] }
  {{- else if eq $side "egress" }}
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
  {{- if eq $.Values.pluginKind "WasmPlugin" }}
  {{- include "jwt-split.wasm" $plugin | nindent 2 }}
  {{- else }}
  wasm:
    {{- include "jwt-split.wasm" $plugin | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
