{{- if and (include "jwt-split.enabled" .) (include "jwt-split.placesPlugins" .) }}
{{- range $waypoints := include "jwt-split.proxyKinds" . | fromJsonArray }}
{{- range list "egress" "ingress" }}
---
{{ include "jwt-split.plugin" (dict "root" $ "side" . "waypoints" $waypoints "isModule" true) }}
{{- end }}
{{- end }}
{{- end }}
