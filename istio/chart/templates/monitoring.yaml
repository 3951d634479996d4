{{- $namespace := .Values.monitoring.namespace | default (include "jwt-split.namespace" .) }}
{{- $labels := merge dict (.Values.monitoring.labels | default dict) (dict "app.kubernetes.io/name" "jwt-split") }}

{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: jwt-split
  namespace: {{ quote $namespace }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: jwt-split-dashboard
  namespace: {{ quote $namespace }}
  labels: {{ merge dict $labels (dict "grafana_dashboard" "1") | toJson }}
data:
  jwt-split.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
