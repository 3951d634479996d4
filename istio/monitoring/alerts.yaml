# Prometheus rules. With the Prometheus operator, this is the `spec` of a PrometheusRule.
# "Troubleshoot" in docs/operations.md has each alert's remedy.
groups:
  - name: jwt-split
    rules:
      - alert: JwtSplitWrongConfiguration
        expr: sum by (namespace) ({__name__=~"jwt_split_(egress|ingress)_config_error"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A jwt-split filter in {{ $labels.namespace }} has a wrong configuration.
          description: The proxy's log names the key, and so does `jwt-split check`.

      # Not rejected_unknown_name: that is normal after a reload, and the retry carries the token.
      - alert: JwtSplitCannotRejoin
        expr: |
          sum by (namespace) (
              rate(jwt_split_ingress_rejected_unknown_dictionary_total[5m])
            + rate(jwt_split_ingress_rejected_unknown_version_total[5m])
          ) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Servers in {{ $labels.namespace }} refuse tokens for lack of a dictionary or version.
          description: Give the ingress filter the dictionaries and the release of the egress filter.

      - alert: JwtSplitDamagedTokens
        expr: |
          sum by (namespace) (
              rate(jwt_split_ingress_rejected_damaged_total[5m])
            + rate(jwt_split_ingress_rejected_side_headers_total[5m])
            + rate(jwt_split_ingress_rejected_too_large_total[5m])
          ) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Servers in {{ $labels.namespace }} refuse damaged or oversized split tokens.
          description: Something between the filters alters headers, or a client sends wire forms itself.

      - alert: JwtSplitIngressMissing
        expr: sum by (namespace) (rate(jwt_split_egress_responses_made_retryable_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Calls from {{ $labels.namespace }} are refused by a server that has no ingress filter.
          description: Restore the ingress filter there, or add the service to `exclude_destinations`.

      - alert: JwtSplitSavesLittle
        expr: |
          sum by (namespace) (rate(jwt_split_egress_token_bytes_after_total[30m]))
            / sum by (namespace) (rate(jwt_split_egress_token_bytes_before_total[30m]))
            > 0.75
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Tokens from {{ $labels.namespace }} keep {{ $value | humanizePercentage }} of their size.
          description: "Train a dictionary on current tokens. With `format: parts` this is normal."
