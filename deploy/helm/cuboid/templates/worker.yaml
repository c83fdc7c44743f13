{{- $name := printf "%s-worker" (include "cuboid.name" .) }}
{{- $role := list . "worker" }}
{{- $own := .Values.worker }}
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- if $own.gpus }}
{{- $tag = .Values.image.cudaTag | default (printf "%s-cuda" $tag) }}
{{- end -}}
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
  # Before a rolling update takes the next worker, caches of this one's old address must expire.
  minReadySeconds: 30
  selector:
    matchLabels:
      {{- include "cuboid.selector" $role | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cuboid.selector" $role | nindent 8 }}
      {{- with $own.annotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "cuboid.pod" $role | nindent 6 }}
      {{- with $own.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: worker
          image: "{{ .Values.image.repository }}:{{ $tag }}"
          {{- include "cuboid.container" . | nindent 10 }}
          args:
            - worker
            - --listen=0.0.0.0:7480
            - --advertise=$(POD_NAME).{{ include "cuboid.domain" $role }}
            - --memory={{ include "cuboid.budget" $own.memory }}
            - --threads={{ $own.cpus }}
            - --gpus={{ if $own.gpus }}all{{ else }}none{{ end }}
            {{- include "cuboid.args" . | nindent 12 }}
            {{- range $own.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "cuboid.env" . | nindent 12 }}
            - {name: CUBOID_JOIN, value: {{ include "cuboid.coordinators" . | quote }}}
          ports:
            - {name: grpc, containerPort: 7480}
          resources:
            requests: {cpu: {{ $own.cpus }}, memory: {{ $own.memory }}}
            limits:
              memory: {{ $own.memory }}
              {{- with $own.gpus }}
              nvidia.com/gpu: {{ . }}
              {{- end }}
          # A worker has started once the coordinator reaches it by its name. Until then it is not
          # ready, and so the disruption budget protects the others.
          startupProbe:
            exec:
              command:
                - sh
                - -c
                - timeout 14 cuboid --format csv -c 'SHOW WORKERS' | grep -q ",$POD_NAME\.[^,]*,up,"
            timeoutSeconds: 15
            periodSeconds: 5
            failureThreshold: 120
          {{- include "cuboid.probes" (list . 7480) | nindent 10 }}
          volumeMounts:
            {{- include "cuboid.mounts" . | nindent 12 }}
      volumes:
        {{- include "cuboid.volumes" . | nindent 8 }}
  {{- include "cuboid.claim" $own.storage | nindent 2 }}
