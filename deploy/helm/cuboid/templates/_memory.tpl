{{/* A size such as 1.5Gi, in whole MiB. */}}
{{- define "cuboid.mebibytes" -}}
{{- $units := dict "M" 1e6 "G" 1e9 "T" 1e12 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- div (mulf (regexFind "^[0-9.]+" .) (get $units (regexFind "[A-Za-z]+$" .)) | int64) 1048576 }}
{{- end }}

{{/* --memory under this limit. The rest is for code, stacks and the page cache. */}}
{{- define "cuboid.budget" -}}
{{- $limit := include "cuboid.mebibytes" . | int64 }}
{{- min (div (mul $limit 4) 5) (sub $limit 256) }}MiB
{{- end }}
