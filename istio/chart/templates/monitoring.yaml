{{- if .Values.enabled }}
{{- $shared := dict "root" . "namespace" .Values.monitoring.namespace }}
{{- $labels := .Values.monitoring.labels | default dict }}

{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "jwt-split.metadata" (merge (dict "name" "jwt-split" "labels" $labels) $shared) }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
{{- $labels = merge dict $labels (dict "grafana_dashboard" "1") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "jwt-split.metadata" (merge (dict "name" "jwt-split-dashboard" "labels" $labels) $shared) }}
data:
  jwt-split.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
