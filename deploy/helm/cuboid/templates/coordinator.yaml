{{- $name := printf "%s-coordinator" (include "cuboid.name" .) }}
{{- $role := list . "coordinator" }}
{{- $own := .Values.coordinator }}
{{- $etcd := .Values.etcd -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels:
    {{- include "cuboid.labels" . | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ $own.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "cuboid.selector" $role | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cuboid.selector" $role | nindent 8 }}
      annotations:
        # A certificate is read only at the start, so new names must restart the pod.
        cuboid/tls-names: {{ join "," .Values.tls.names | quote }}
        {{- with $own.annotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "cuboid.pod" $role | nindent 6 }}
      containers:
        - name: coordinator
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          {{- include "cuboid.container" . | nindent 10 }}
          args:
            - server
            - --listen=0.0.0.0:7470
            - --advertise=$(POD_NAME).{{ include "cuboid.domain" $role }}
            - --http=0.0.0.0:7471
            - --workers=0
            - --replicas={{ .Values.copies }}
            - --threads={{ $own.cpus }}
            - --read-token-file=/etc/cuboid/tokens/read-token
            {{- include "cuboid.args" . | nindent 12 }}
            {{- with $etcd.endpoints }}
            - {{ printf "--etcd=%s" (join "," .) | quote }}
            - {{ $etcd.prefix | default (printf "/cuboid/%s/%s" $.Release.Namespace (include "cuboid.name" $)) | printf "--etcd-prefix=%s" | quote }}
            {{- end }}
            {{- if $etcd.secret }}
            - --etcd-ca=/etc/cuboid/etcd/ca.crt
            {{- end }}
            {{- if $etcd.clientCertificate }}
            - --etcd-cert=/etc/cuboid/etcd/tls.crt
            - --etcd-key=/etc/cuboid/etcd/tls.key
            {{- end }}
            {{- range .Values.s3.roots }}
            - {{ printf "--file-root=%s" . | quote }}
            {{- end }}
            {{- range $own.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "cuboid.env" . | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 7470}
            - {name: status, containerPort: 7471}
          resources:
            requests: {cpu: {{ $own.cpus }}, memory: {{ $own.memory }}}
            limits: {memory: {{ $own.memory }}}
          # A standby passes these too. If it were not ready, a rolling update would stop at it.
          startupProbe:
            {{- include "cuboid.answers" (list . 7470) | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 150
          {{- include "cuboid.probes" (list . 7470) | nindent 10 }}
          volumeMounts:
            {{- include "cuboid.mounts" . | nindent 12 }}
            {{- if $etcd.secret }}
            - {name: etcd, mountPath: /etc/cuboid/etcd, readOnly: true}
            {{- end }}
      volumes:
        {{- include "cuboid.volumes" . | nindent 8 }}
        {{- if $etcd.secret }}
        {{- $keys := $etcd.clientCertificate | ternary (list "ca.crt" "tls.crt" "tls.key") (list "ca.crt") }}
        {{- include "cuboid.secretVolume" (list "etcd" $etcd.secret $keys) | nindent 8 }}
        {{- end }}
        {{- if $etcd.endpoints }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- if not $etcd.endpoints }}
  {{- include "cuboid.claim" $own.storage | nindent 2 }}
  {{- end }}
