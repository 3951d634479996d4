{{- if .Values.enabled }}
{{- $size := (include "jwt-split.config" (dict "root" . "side" "egress") | fromJson).hpack_table_size | toJson }}
{{- range $name, $service := .Values.hpackTable }}
---
# The table is the smaller of the two ends' sizes, so the server and its callers each get a patch.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
{{ include "jwt-split.metadata" (dict "root" $ "name" (printf "jwt-split-hpack-%s-server" $name) "namespace" $service.namespace) }}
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
{{ include "jwt-split.metadata" (dict "root" $ "name" (printf "jwt-split-hpack-%s-callers" $name)) }}
spec:
  configPatches:
    # Repeat this patch with `context: GATEWAY` if a gateway calls the service.
    - applyTo: CLUSTER
      match:
        context: SIDECAR_OUTBOUND
        cluster:
          service: {{ toJson $service.host }}
          # A gRPC or HTTP/2 port: the patch forces HTTP/2.
          portNumber: {{ toJson $service.port }}
      patch:
        operation: MERGE
        value:
          typed_extension_protocol_options:
            # This replaces Istio's entry whole. Restate a DestinationRule's idleTimeout,
            # maxRequestsPerConnection, maxConnectionDuration, maxConcurrentStreams and HTTP/2
            # keepalive here, or they are lost.
            envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
              "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
              explicit_http_config:
                http2_protocol_options:
                  hpack_table_size: {{ $size }}
{{- end }}
{{- end }}
