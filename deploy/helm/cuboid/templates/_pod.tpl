{{/* What coordinators and workers have in common. */}}

{{/* Of a pod's spec. It takes the chart's context and a role. */}}
{{- define "cuboid.pod" -}}
{{- $ := first . }}
{{- $own := get $.Values (last .) -}}
automountServiceAccountToken: false
# Their variables would start with CUBOID_, as those for flags do.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $.Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $own.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with $own.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- if $own.affinity }}
affinity: {{ toJson $own.affinity }}
{{- else }}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              {{- include "cuboid.selector" . | nindent 14 }}
{{- end }}
{{- end }}

{{- define "cuboid.container" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [cuboid]
workingDir: /tmp
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "cuboid.args" -}}
- --log-format={{ .Values.logFormat }}
{{- if not .Values.tls.enabled }}
- --insecure
{{- end }}
{{- end }}

{{/* Variables and not flags, so that probes and `kubectl exec POD -- cuboid` have them too. */}}
{{- define "cuboid.env" -}}
- name: POD_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- {name: HOME, value: /tmp}
- {name: CUBOID_DATA, value: /data}
- {name: CUBOID_CONNECT, value: {{ include "cuboid.coordinators" . | quote }}}
- {name: CUBOID_TOKEN_FILE, value: /etc/cuboid/tokens/token}
{{- if .Values.tls.enabled }}
- {name: CUBOID_TLS_CERT, value: /etc/cuboid/tls/tls.crt}
- {name: CUBOID_TLS_KEY, value: /etc/cuboid/tls/tls.key}
- {name: CUBOID_TLS_CA, value: /etc/cuboid/tls/ca.crt}
{{- end }}
{{- with .Values.s3 }}
{{- if not .instanceMetadata }}
- {name: AWS_EC2_METADATA_DISABLED, value: "true"}
{{- end }}
{{- with .endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- with .region }}
- {name: AWS_REGION, value: {{ quote . }}}
{{- end }}
{{- with $secret := .secret }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
- name: {{ . }}
  valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "cuboid.mounts" -}}
- {name: data, mountPath: /data}
- {name: tmp, mountPath: /tmp}
- {name: tokens, mountPath: /etc/cuboid/tokens, readOnly: true}
{{- if .Values.tls.enabled }}
- {name: tls, mountPath: /etc/cuboid/tls, readOnly: true}
{{- end }}
{{- end }}

{{- define "cuboid.volumes" -}}
- {name: tmp, emptyDir: {}}
{{ include "cuboid.secretVolume" (list "tokens" (include "cuboid.tokensSecret" .) (list "token" "read-token")) }}
{{- if .Values.tls.enabled }}
{{ include "cuboid.secretVolume" (list "tls" (include "cuboid.tlsSecret" .) (list "tls.crt" "tls.key" "ca.crt")) }}
{{- end }}
{{- end }}

{{/* It takes the volume's name, the Secret's, and the keys to mount. */}}
{{- define "cuboid.secretVolume" -}}
- name: {{ index . 0 }}
  secret:
    secretName: {{ index . 1 | quote }}
    defaultMode: 288 # 0440
    items:
      {{- range index . 2 }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end }}

{{/* It takes a role's `storage`. */}}
{{- define "cuboid.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: {{ .size }}}}
      {{- with .className }}
      storageClassName: {{ quote . }}
      {{- end }}
{{- end }}

{{/*
A probe of whether the process answers. It takes the chart's context and a port. Kubernetes' gRPC
probe cannot do TLS, and a TCP probe would pass a frozen process, for which the kernel accepts.
*/}}
{{- define "cuboid.answers" -}}
{{- if (first .).Values.tls.enabled -}}
exec:
  command: [sh, -c, "exec timeout 4 openssl s_client -brief -alpn h2 -connect 127.0.0.1:{{ last . }} </dev/null >/dev/null"]
{{- else -}}
grpc: {port: {{ last . }}}
{{- end }}
timeoutSeconds: 5
{{- end }}

{{- define "cuboid.probes" -}}
readinessProbe:
  {{- include "cuboid.answers" . | nindent 2 }}
  periodSeconds: 10
livenessProbe:
  {{- include "cuboid.answers" . | nindent 2 }}
  periodSeconds: 10
  failureThreshold: 6
{{- end }}
