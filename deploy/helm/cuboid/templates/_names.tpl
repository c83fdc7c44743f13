{{/* What the release's objects are called, and how its pods find each other. */}}

{{- define "cuboid.name" -}}
{{ .Release.Name }}{{ if not (contains "cuboid" .Release.Name) }}-cuboid{{ end }}
{{- end }}

{{- define "cuboid.tokensSecret" -}}
{{ .Values.tokens.secret | default (printf "%s-tokens" (include "cuboid.name" .)) }}
{{- end }}

{{- define "cuboid.tlsSecret" -}}
{{ .Values.tls.secret | default (printf "%s-tls" (include "cuboid.name" .)) }}
{{- end }}

{{- define "cuboid.labels" -}}
app.kubernetes.io/name: cuboid
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* These two take the chart's context and a role: coordinator or worker. */}}

{{- define "cuboid.selector" -}}
{{- $ := first . -}}
app.kubernetes.io/name: cuboid
app.kubernetes.io/instance: {{ $.Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "cuboid.domain" -}}
{{- $ := first . -}}
{{ include "cuboid.name" $ }}-{{ last . }}.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain }}
{{- end }}

{{/* For --join and --connect. */}}
{{- define "cuboid.coordinators" -}}
{{- range $n := until (int .Values.coordinator.replicas) -}}
{{ if $n }},{{ end }}{{ include "cuboid.name" $ }}-coordinator-{{ $n }}.{{ include "cuboid.domain" (list $ "coordinator") }}:7470
{{- end }}
{{- end }}

{{/* What clients may call a coordinator, with commas between. */}}
{{- define "cuboid.certificateNames" -}}
{{- $name := include "cuboid.name" . }}
{{- $short := printf "%s.%s" $name .Release.Namespace }}
{{- $service := list $name $short (printf "%s.svc" $short) (printf "%s.svc.%s" $short .Values.clusterDomain) }}
{{- $pods := printf "*.%s" (include "cuboid.domain" (list . "coordinator")) }}
{{- concat $service (list $pods "localhost") .Values.tls.names | join "," }}
{{- end }}
