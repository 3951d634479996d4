{{- if not (include "jwt-split.enabled" .) }}
{{- else if or .Values.preset .Values.customAuthorizer (eq .Values.runtime "native") }}
{{- range $waypoints := include "jwt-split.proxyKinds" . | fromJsonArray }}
{{- $ingress := dict "root" $ "side" "ingress" "waypoints" $waypoints }}
{{- $inbound := dict "context" "SIDECAR_INBOUND" "listener" ($waypoints | ternary "main_internal" "") }}
{{- $names := list }}
---
{{ include "jwt-split.envoyFilter" $ingress }}
    # Ahead of RequestAuthentication, and of a CUSTOM policy's authorizer.
    {{- range $group := include "jwt-split.proxyGroups" $ingress | fromJsonArray }}
    {{- $names = append $names $group.name }}
    {{- include "jwt-split.httpFilterPatch" (merge (dict "proxy" $group.proxy) $inbound) | nindent 4 }}
      patch:
        operation: INSERT_FIRST
        value:
          name: {{ $group.name }}
          {{- include "jwt-split.discovery" $ingress | nindent 10 }}
    {{- end }}

    {{- if and $.Values.preset (not $waypoints) }}
    # That also reached the listener on which a sidecar ends HBONE tunnels, where there are no tokens.
    {{- range uniq $names }}
    {{- include "jwt-split.httpFilterPatch" (dict "context" "SIDECAR_INBOUND" "listener" "connect_terminate" "filter" .) | nindent 4 }}
      patch:
        operation: REMOVE
    {{- end }}
    {{- end }}
{{- end }}
{{- else }}
{{ include "jwt-split.plugin" (dict "root" . "side" "ingress") }}
{{- end }}

{{- if and (include "jwt-split.enabled" .) .Values.ambient (not .Values.preset) }}
---
{{ include "jwt-split.plugin" (dict "root" . "side" "ingress" "waypoints" true) }}
{{- end }}
