{{/* Names, labels and annotations. */}}

{{- define "jwt-split.namespace" -}}
{{ .Values.scope.namespace | default .Values.rootNamespace }}
{{- end }}

{{/* Takes `root` and `name`. Each revision has its own, so that two can be installed side by side. */}}
{{- define "jwt-split.name" -}}
{{ .name }}{{ with .root.Values.revision }}-{{ . }}{{ end }}
{{- end }}

{{/* Takes `root` and `name`, and perhaps `namespace` and `labels`. */}}
{{- define "jwt-split.metadata" -}}
{{- $values := .root.Values }}
{{- $labels := merge dict (.labels | default dict) (dict "app.kubernetes.io/name" "jwt-split") }}
{{- with $values.revision }}
  {{- $_ := set $labels "istio.io/rev" . }}
{{- end -}}
metadata:
  name: {{ include "jwt-split.name" . }}
  namespace: {{ .namespace | default (include "jwt-split.namespace" .root) | quote }}
  labels:
    {{- merge $labels ($values.commonLabels | default dict) | toYaml | nindent 4 }}
  {{- with $values.commonAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes `root`, `side` and `waypoints`, and for a plugin that an EnvoyFilter places, `isModule`. */}}
{{- define "jwt-split.filterName" -}}
jwt-split-{{ .side }}{{ if .isModule }}-module{{ end }}{{ if .waypoints }}-waypoints{{ end }}
{{- end }}

{{/* Takes the same. */}}
{{- define "jwt-split.filterMetadata" -}}
{{- $labels := dict "app.kubernetes.io/component" .side }}
{{- include "jwt-split.metadata" (dict "root" .root "name" (include "jwt-split.filterName" .) "labels" $labels) }}
{{- end }}
