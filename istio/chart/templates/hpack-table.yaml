{{- $size := (include "jwt-split.config" (dict "root" . "side" "egress") | fromJson).hpack_table_size | toJson }}
{{- range $name, $service := .Values.hpackTable }}
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-hpack-{{ $name }}-server
  namespace: {{ quote $service.namespace }}
  labels:
    app.kubernetes.io/name: jwt-split
spec:
  workloadSelector:
    labels: {{ toJson $service.labels }}
  configPatches:
    - applyTo: NETWORK_FILTER
      match:
        context: SIDECAR_INBOUND
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            http2_protocol_options:
              hpack_table_size: {{ $size }}
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: jwt-split-hpack-{{ $name }}-callers
  namespace: {{ include "jwt-split.namespace" $ | quote }}
  labels:
    app.kubernetes.io/name: jwt-split
spec:
  configPatches:
    - applyTo: CLUSTER
      match:
        context: SIDECAR_OUTBOUND
        cluster:
          service: {{ toJson $service.host }}
          portNumber: {{ toJson $service.port }}
      patch:
        operation: MERGE
        value:
          typed_extension_protocol_options:
            envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
              "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
              explicit_http_config:
                http2_protocol_options:
                  hpack_table_size: {{ $size }}
{{- end }}
