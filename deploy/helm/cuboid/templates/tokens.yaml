{{- if not .Values.tokens.secret }}
{{- $name := include "cuboid.tokensSecret" . }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels:
    {{- include "cuboid.labels" . | nindent 4 }}
data:
  {{- range list "token" "read-token" }}
  {{ . }}: {{ get $old . | default (randAlphaNum 32 | b64enc) }}
  {{- end }}
{{- end }}
