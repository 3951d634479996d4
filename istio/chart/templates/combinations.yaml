{{- /* Values that are each valid, but would not do together what they say. This renders nothing. */}}
{{- $isNative := eq .Values.runtime "native" }}
{{- $scope := .Values.scope }}
{{- $apis := .Capabilities.APIVersions }}

{{- if not .Values.enabled }}
{{- else if and $isNative .Values.imagePullSecret }}
  {{- fail "with `runtime: native` no proxy pulls a module: leave `imagePullSecret` out" }}
{{- else if and $isNative (eq .Values.gateways "wasm") }}
  {{- fail "with `runtime: native` no proxy runs Wasm: leave `gateways` out" }}
{{- else if and $scope.namespaces $scope.namespace }}
  {{- fail "set `scope.namespaces` or `scope.namespace`, not both" }}
{{- else if hasKey (.Values.commonLabels | default dict) "istio.io/rev" }}
  {{- fail "set `revision` in place of `istio.io/rev` in `commonLabels`" }}
{{- else if eq .Values.preset "recommended" }}
{{- else if not .Values.config.covered_destinations }}
  {{- fail "`preset: plugins-only` cannot see where a request goes: list in `config.covered_destinations` the services whose every pod has the ingress filter" }}
{{- else if or $isNative $scope.namespaces .Values.config.references }}
  {{- fail "`runtime: native`, `scope.namespaces` and `config.references` need EnvoyFilters: leave them or `preset` out" }}
{{- /* A plugin cannot choose proxies by version. TrafficExtension came with Istio 1.30. */}}
{{- else if and ($apis.Has "extensions.istio.io/v1alpha1/WasmPlugin") (not ($apis.Has "extensions.istio.io/v1alpha1/TrafficExtension")) }}
  {{- fail "`preset: plugins-only` needs Istio 1.30 or later: older proxies can crash when they get their first Wasm module" }}
{{- end }}
