{{/* One filter's configuration, as JSON. Takes `root` and `side`. */}}
{{- define "jwt-split.config" -}}
{{- $values := .root.Values }}
{{- $config := deepCopy $values.config }}
{{- if and $values.hpackTable (not (hasKey $config "hpack_table_size")) }}
  {{- $_ := set $config "hpack_table_size" 65536 }}
{{- end }}

{{- $_ := set $config "dictionaries" ($config.dictionaries | default list) }}
{{- range $name, $key := dict "dictionaries" "dictionaries" "retiredDictionaries" "retired_dictionaries" }}
  {{- $lines := include "jwt-split.dictionaries" (dict "name" $name "texts" (index $values $name)) | fromJsonArray }}
  {{- with concat (get $config $key | default list) $lines | uniq }}
    {{- if gt (len .) 31 }}
      {{- fail (printf "`%s` holds %d dictionaries, and the limit is 31" $name (len .)) }}
    {{- end }}
    {{- $_ := set $config $key . }}
  {{- end }}
{{- end }}

{{- range $config.retired_dictionaries }}
  {{- if has . $config.dictionaries }}
    {{- fail "a dictionary is both in `dictionaries` and in `retiredDictionaries`: keep it in one" }}
  {{- end }}
{{- end }}

{{- /* A change to the callers' keys need not reload every receiver. */}}
{{- if eq .side "ingress" }}
  {{- $config = omit $config "covered_destinations" "destinations" "exclude_claims" "exclude_destinations" "format" "hpack_table_size" "index" "negotiate" "observe_only" }}
{{- end }}
{{- toJson $config }}
{{- end }}

{{/* The dictionaries in `texts`, as JSON. Errors quote only its `name`, since a wrong file may hold tokens. */}}
{{- define "jwt-split.dictionaries" -}}
{{- $found := list }}
{{- range $text := kindIs "string" .texts | ternary (list .texts) .texts }}
  {{- $text = regexReplaceAll "#[^\r\n]*" $text "" }}
  {{- $lines := regexFindAll `dict1\.[\w-]+` $text -1 }}
  {{- if regexMatch `(?m)dict1\.[\w-]+\s+([\w-]{40}|[\w-]+["',]*\s*$)` $text }}
    {{- fail (printf "a dictionary in `%s` seems to be wrapped: keep each on one line, and start comments with #" $.name) }}
  {{- end }}
  {{- /* A failed `train` leaves an empty file. The file of retired ones is empty between rotations. */}}
  {{- if and (not $lines) (or (eq $.name "dictionaries") (regexMatch `\w` $text)) }}
    {{- fail (printf "`%s` holds no line that starts with `dict1.`: give it, with --set-file, what `jwt-split train` printed, saved as UTF-8" $.name) }}
  {{- end }}
  {{- $found = concat $found $lines }}
{{- end }}
{{- toJson ($found | default list) }}
{{- end }}
