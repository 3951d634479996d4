# Prometheus rules. With the Prometheus operator, this is the `spec` of a PrometheusRule.
# docs/troubleshooting.md has each alert's remedy.
#
# Envoy puts `envoy_wasmcustom_` before the native module's names until the proxy loads any Wasm
# plugin. One pod can so have both names in one window, which `rate` refuses under a pattern.
groups:
  - name: jwt-split
    rules:
      - alert: JwtSplitWrongConfiguration
        expr: sum by (namespace) ({__name__=~"(envoy_wasmcustom_)?jwt_split_(egress|ingress)_config_error"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A jwt-split filter in {{ $labels.namespace }} has a wrong configuration.
          description: The proxy's log names the key, and so does `jwt-split check`.

      # Not rejected_unknown_name or rejected_untaught: those are normal after a module is
      # replaced, and the retry carries the token.
      - alert: JwtSplitCannotRejoin
        expr: |
          sum by (namespace) (
              (rate(jwt_split_ingress_rejected_unknown_dictionary_total[5m]) or rate(envoy_wasmcustom_jwt_split_ingress_rejected_unknown_dictionary_total[5m]))
            + (rate(jwt_split_ingress_rejected_unknown_version_total[5m]) or rate(envoy_wasmcustom_jwt_split_ingress_rejected_unknown_version_total[5m]))
          ) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Receivers in {{ $labels.namespace }} cannot restore tokens for lack of a dictionary or version.
          description: Give the ingress filter the release of the egress filter, and any trained dictionaries that it has.

      - alert: JwtSplitDamagedTokens
        expr: |
          sum by (namespace) (
              (rate(jwt_split_ingress_rejected_damaged_total[5m]) or rate(envoy_wasmcustom_jwt_split_ingress_rejected_damaged_total[5m]))
            + (rate(jwt_split_ingress_rejected_side_headers_total[5m]) or rate(envoy_wasmcustom_jwt_split_ingress_rejected_side_headers_total[5m]))
            + (rate(jwt_split_ingress_rejected_too_large_total[5m]) or rate(envoy_wasmcustom_jwt_split_ingress_rejected_too_large_total[5m]))
          ) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Receivers in {{ $labels.namespace }} refuse damaged or oversized compressed tokens.
          description: Something between the filters alters headers, a client sends compressed tokens itself, or `max_token_bytes` is too low.

      - alert: JwtSplitIngressMissing
        expr: sum by (namespace) (rate(jwt_split_egress_responses_made_retryable_total[5m]) or rate(envoy_wasmcustom_jwt_split_egress_responses_made_retryable_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Calls from {{ $labels.namespace }} are refused by a receiver that has no ingress filter.
          description: Put the ingress filter back there, or add the service to `exclude_destinations`.

      # The mean characters of a whole token, and of a compressed one. A reference takes 23 with
      # its prefix, and is left out.
      - record: namespace:jwt_split_whole_token_bytes:mean30m
        expr: |
          sum by (namespace) (rate(jwt_split_egress_token_bytes_before_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_token_bytes_before_total[30m]))
          / sum by (namespace) (
              (rate(jwt_split_egress_rewritten_inline_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_inline_total[30m]))
            + (rate(jwt_split_egress_rewritten_indexed_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_indexed_total[30m]))
            + (rate(jwt_split_egress_rewritten_reference_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_reference_total[30m]))
          )
      - record: namespace:jwt_split_packed_token_bytes:mean30m
        expr: |
          sum by (namespace) (
              (rate(jwt_split_egress_token_bytes_after_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_token_bytes_after_total[30m]))
            - 23 * (rate(jwt_split_egress_rewritten_indexed_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_indexed_total[30m]))
            - 23 * (rate(jwt_split_egress_rewritten_reference_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_reference_total[30m]))
          )
          / (sum by (namespace) (
              (rate(jwt_split_egress_rewritten_inline_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_inline_total[30m]))
            + (rate(jwt_split_egress_rewritten_indexed_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_indexed_total[30m]))
          ) > 0)
          unless sum by (namespace) (rate(jwt_split_egress_rewritten_parts_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_rewritten_parts_total[30m])) > 0

      # No dictionary shrinks a signature, so this is the share that is left of the rest. RS256's
      # takes 342 characters. A compressed token shorter than that is taken to have ES256's 86.
      - record: namespace:jwt_split_packed_claims:ratio30m
        expr: |
          ((namespace:jwt_split_packed_token_bytes:mean30m >= 342) - 342)
            / (namespace:jwt_split_whole_token_bytes:mean30m - 342)
          or
          (namespace:jwt_split_packed_token_bytes:mean30m - 86)
            / (namespace:jwt_split_whole_token_bytes:mean30m - 86)

      - alert: JwtSplitSavesLittle
        expr: |
          namespace:jwt_split_packed_claims:ratio30m and (
               max by (namespace) (jwt_split_egress_dictionaries or envoy_wasmcustom_jwt_split_egress_dictionaries) == 0
            or namespace:jwt_split_packed_claims:ratio30m > 0.3
            or namespace:jwt_split_packed_claims:ratio30m > 0.2
                 and namespace:jwt_split_packed_token_bytes:mean30m < 342
          )
          unless sum by (namespace) (rate(jwt_split_egress_learned_used_total[30m]) or rate(envoy_wasmcustom_jwt_split_egress_learned_used_total[30m])) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Compressed claims from {{ $labels.namespace }} keep {{ $value | humanizePercentage }} of their size.
          description: >-
            The callers use no learned dictionary, and have no trained one that fits. Check that neither
            filter has `learn: false`, and that the egress filter runs after load balancing. Train a
            dictionary only for traffic that cannot be learned, such as one service account's.
