# Takes out of HBONE's listeners what only Istio's own build of Envoy can load.
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata: { name: stock-envoy, namespace: istio-system }
spec:
  configPatches:
    - applyTo: HTTP_FILTER
      match: { listener: { filterChain: { filter: { name: &manager envoy.filters.network.http_connection_manager, subFilter: { name: waypoint_downstream_peer_metadata } } } } }
      patch: { operation: REMOVE }
    - applyTo: HTTP_FILTER
      match: { listener: { filterChain: { filter: { name: *manager, subFilter: { name: waypoint_upstream_peer_metadata } } } } }
      patch: { operation: REMOVE }
    # The same facts about a tunnel, as Envoy's own type of string.
    - applyTo: HTTP_FILTER
      match: { listener: { filterChain: { filter: { name: *manager, subFilter: { name: connect_authority } } } } }
      patch:
        operation: REPLACE
        value:
          name: connect_authority
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config
            on_request_headers:
              - object_key: envoy.filters.listener.original_dst.local_ip
                format_string: &authority { text_format_source: { inline_string: "%REQ(:AUTHORITY)%" } }
                shared_with_upstream: ONCE
              - object_key: envoy.filters.listener.original_dst.remote_ip
                format_string: { text_format_source: { inline_string: "%DOWNSTREAM_REMOTE_ADDRESS%" } }
                shared_with_upstream: ONCE
              - object_key: io.istio.connect_authority
                factory_key: envoy.string
                format_string: *authority
                shared_with_upstream: ONCE
              - object_key: io.istio.peer_principal
                factory_key: envoy.string
                format_string: { text_format_source: { inline_string: "%DOWNSTREAM_PEER_URI_SAN%" } }
                shared_with_upstream: ONCE
              - object_key: io.istio.local_principal
                factory_key: envoy.string
                format_string: { text_format_source: { inline_string: "%DOWNSTREAM_LOCAL_URI_SAN%" } }
                shared_with_upstream: ONCE
