{{- if and .Values.tls.enabled (not .Values.tls.secret) }}
{{- $name := include "cuboid.tlsSecret" . }}
{{- $names := include "cuboid.certificateNames" . }}
{{- $old := lookup "v1" "Secret" .Release.Namespace $name }}
{{- $data := $old.data }}
{{- if ne $names (dig "metadata" "annotations" "cuboid/names" "" $old) }}
{{- /* The authority stays, so that running pods and clients trust the new certificate. */}}
{{- $ca := "" }}
{{- if $data }}
{{- $ca = buildCustomCert (get $data "ca.crt") (get $data "ca.key") }}
{{- else }}
{{- $ca = genCA "cuboid-ca" 3650 }}
{{- end }}
{{- $own := genSignedCert "cuboid" (list "127.0.0.1") (concat (splitList "," $names)) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "ca.key" (b64enc $ca.Key) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) }}
{{- end -}}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}
  labels:
    {{- include "cuboid.labels" . | nindent 4 }}
  annotations:
    cuboid/names: {{ quote $names }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
