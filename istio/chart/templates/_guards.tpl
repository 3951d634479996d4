{{/* Envoy's own filters, for compressed tokens that no ingress filter has restored. Each takes the root. */}}

{{/* For each header that can show a compressed token, a pattern of its value, as JSON. `\C` is any byte. */}}
{{- define "jwt-split.signs" -}}
{{- $marker := `[ \t]*([A-Za-z0-9-]* +)?split[0-9]+` }}
{{- $signs := dict }}
{{- range without (.Values.config.headers | default list) "*" }}
  {{- /* Any copy of a repeated header counts. Envoy joins them with commas. */}}
  {{- $_ := set $signs (lower .) (printf `(\C*,)?%s(\.\C*|[ \t]*(,\C*)?)` $marker) }}
{{- end }}
{{- $_ := set $signs "authorization" (printf `%s(\.\C*|[ \t]*)` $marker) }}
{{- $_ := set $signs "x-jwt-packed" `\C*` }}
{{- toJson $signs }}
{{- end }}

{{/* Gives the ingress filter's own refusal, so that the caller's proxy retries with the whole token. */}}
{{- define "jwt-split.guard" -}}
name: jwt-split-guard
typed_config:
  "@type": type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
  extension_config:
    name: refuse
    typed_config:
      "@type": {{ include "jwt-split.type" "lua.v3.Lua" }}
      default_source_code:
        inline_string: |
          function envoy_on_request(request)
            local message = "jwt-split: the receiver has no ingress filter; send the whole token"
            local kind = (request:headers():get("content-type") or "") .. "+"
            request:respond({
              [":status"] = "421",
              ["grpc-status"] = kind:find("^application/grpc%+") and "1" or "14",
              ["x-jwt-split-answer"] = "none refused",
              ["x-jwt-split-error"] = message,
            }, message)
          end
  xds_matcher:
    matcher_list:
      matchers:
        - predicate:
            not_matcher:
              or_matcher:
                predicate:
                  {{- range $header, $pattern := include "jwt-split.signs" . | fromJson }}
                  - single_predicate:
                      input:
                        name: header
                        typed_config:
                          "@type": type.googleapis.com/envoy.type.matcher.v3.HttpRequestHeaderMatchInput
                          header_name: {{ toJson $header }}
                      value_match: { safe_regex: { google_re2: {}, regex: {{ squote $pattern }} } }
                  {{- end }}
          on_match:
            action:
              name: skip
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.common.matcher.action.v3.SkipFilter
{{- end }}

{{/* A gateway's clients have no business with compressed tokens, and get 403. */}}
{{- define "jwt-split.gatewayGuard" -}}
{{- $signs := include "jwt-split.signs" . | fromJson }}
{{- if .Values.config.accept_bare_parts }}
  {{- $_ := set $signs "x-jwt-sig" `\C*` }}
{{- end -}}
name: jwt-split-guard
typed_config:
  "@type": {{ include "jwt-split.type" "rbac.v3.RBAC" }}
  rules_stat_prefix: jwt-split
  rules:
    action: DENY
    policies:
      jwt-split-compressed-token:
        permissions:
          {{- range $header, $pattern := $signs }}
          - header: { name: {{ toJson $header }}, string_match: { safe_regex: { regex: {{ squote $pattern }} } } }
          {{- end }}
        principals:
          # Unless this gateway compressed it: before a redirect, or in a plugin that awaits pruning.
          - not_id:
              filter_state: { key: wasm.jwt_split_egress_note, string_match: { safe_regex: { regex: '\C*' } } }
{{- end }}

{{/* With no offer, no ingress filter further on states its terms, keeps a token or takes a lesson. */}}
{{- define "jwt-split.noOffers" -}}
name: jwt-split-no-offers
typed_config:
  "@type": {{ include "jwt-split.type" "header_mutation.v3.HeaderMutation" }}
  mutations: { request_mutations: [{ remove: x-jwt-split-offer }] }
{{- end }}
