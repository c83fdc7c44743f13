{{- range $role, $port := dict "coordinator" 7470 "worker" 7480 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "cuboid.name" $ }}-{{ $role }}
  labels:
    {{- include "cuboid.labels" $ | nindent 4 }}
spec:
  clusterIP: None
  # A worker becomes ready only after it has been reached by its name.
  publishNotReadyAddresses: true
  selector:
    {{- include "cuboid.selector" (list $ $role) | nindent 4 }}
  ports:
    - {name: grpc, port: {{ $port }}, targetPort: grpc}
    {{- if eq $role "coordinator" }}
    - {name: status, port: 7471, targetPort: status}
    {{- end }}
{{- end }}
{{- /* One address for several would send some clients to a standby. */}}
{{- if eq (int .Values.coordinator.replicas) 1 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "cuboid.name" . }}
  labels:
    {{- include "cuboid.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "cuboid.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: grpc, port: 7470, targetPort: grpc}
    - {name: status, port: 7471, targetPort: status}
{{- end }}
