{{- $ingress := dict "root" . "side" "ingress" }}
{{- if or .Values.customAuthorizer (eq .Values.runtime "native") }}
{{ include "jwt-split.envoyFilter" $ingress }}
    {{- include "jwt-split.httpFilterPatch" (dict "root" . "context" "SIDECAR_INBOUND") | nindent 4 }}
      patch:
        operation: INSERT_FIRST
        value:
          name: {{ include "jwt-split.extensionName" $ingress }}
          {{- include "jwt-split.discovery" $ingress | nindent 10 }}
{{- else }}
{{ include "jwt-split.plugin" $ingress }}
{{- end }}

{{- if .Values.ambient }}
---
{{ include "jwt-split.plugin" (dict "root" . "side" "ingress" "waypoints" true) }}
{{- end }}
