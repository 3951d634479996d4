{{- /* Values that are each valid, but would not do together what they say. This renders nothing. */}}
{{- $isNative := eq .Values.runtime "native" }}
{{- $isUpstream := eq (include "jwt-split.place" .) "upstream" }}
{{- $hasEnvoyFilter := or $isUpstream .Values.customAuthorizer }}
{{- $labels := .Values.scope.labels | default dict }}

{{- if and $isNative (not $isUpstream) }}
  {{- fail "`runtime: native` runs only upstream: leave `place` out" }}
{{- else if and .Values.config.references (not $isUpstream) }}
  {{- fail "`config.references` has no effect ahead of the router: set `place: upstream`" }}
{{- else if and .Values.config.learn (not $isUpstream) }}
  {{- fail "`config.learn` has no effect ahead of the router: set `place: upstream`" }}
{{- else if and .Values.localFile $hasEnvoyFilter }}
  {{- fail "`localFile` is for plugins only: it cannot go with `place: upstream`, `runtime: native` or `customAuthorizer`" }}
{{- else if and .Values.imagePullSecret (or $hasEnvoyFilter .Values.localFile) }}
  {{- fail "`imagePullSecret` is only for plugins that pull: it cannot go with `place: upstream`, `runtime: native`, `customAuthorizer` or `localFile`" }}
{{- else if and .Values.ambient (or .Values.scope.namespace $labels $isNative .Values.localFile) }}
  {{- fail "`ambient` reaches every waypoint: it cannot go with `scope`, `runtime: native` or `localFile`" }}
{{- else if and (hasKey $labels "jwt-split") (or $isNative .Values.localFile) }}
  {{- fail "`runtime: native` and `localFile` select pods by the label `jwt-split`: use another in `scope.labels`" }}
{{- end }}
