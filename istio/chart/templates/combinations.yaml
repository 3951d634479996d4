{{- /* Values that are each valid, but would not do together what they say. This renders nothing. */}}
{{- $isNative := eq .Values.runtime "native" }}
{{- $isUpstream := eq (include "jwt-split.place" .) "upstream" }}
{{- $lacksPlugin := and (or $isUpstream .Values.customAuthorizer) (not (include "jwt-split.placesPlugins" .)) }}
{{- $scope := .Values.scope }}
{{- $labels := $scope.labels | default dict }}

{{- if not (include "jwt-split.enabled" .) }}
{{- else if and (or $isNative .Values.preset) (not $isUpstream) }}
  {{- fail "`preset: recommended` and `runtime: native` run only after load balancing: leave `place` out" }}
{{- else if and .Values.config.references (not $isUpstream) }}
  {{- fail "`config.references` has no effect before routing: set `preset: recommended`" }}
{{- else if and $isNative .Values.localFile }}
  {{- fail "`localFile` is for the Wasm modules: `runtime: native` has a mount of its own" }}
{{- else if and .Values.imagePullSecret (or $isNative .Values.localFile) }}
  {{- fail "with `runtime: native` or `localFile` no proxy pulls an image: leave `imagePullSecret` out" }}
{{- else if and (or .Values.imagePullSecret .Values.localFile) $lacksPlugin }}
  {{- fail "`imagePullSecret` and `localFile` are for plugins: set `preset: recommended` in place of `place: upstream` or `customAuthorizer`" }}
{{- else if and $scope.namespaces $scope.namespace }}
  {{- fail "set `scope.namespaces` or `scope.namespace`, not both" }}
{{- else if and $scope.namespaces (not .Values.preset) }}
  {{- fail "`scope.namespaces` needs `preset: recommended`" }}
{{- else if and .Values.ambient (or $scope.namespace $labels .Values.localFile) }}
  {{- fail "`ambient` cannot go with `scope.namespace`, `scope.labels` or `localFile`, which select no waypoint: use `preset: recommended` and `scope.namespaces`" }}
{{- else if and .Values.ambient $isNative (not .Values.preset) }}
  {{- fail "`ambient` with `runtime: native` needs `preset: recommended`" }}
{{- else if and (hasKey $labels "jwt-split") (or $isNative .Values.localFile) }}
  {{- fail "`runtime: native` and `localFile` select pods by the label `jwt-split`: use another in `scope.labels`" }}
{{- else if hasKey (.Values.commonLabels | default dict) "istio.io/rev" }}
  {{- fail "set `revision` in place of `istio.io/rev` in `commonLabels`" }}
{{- end }}
