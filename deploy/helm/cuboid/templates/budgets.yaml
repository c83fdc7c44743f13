{{- range $role := list "coordinator" "worker" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "cuboid.name" $ }}-{{ $role }}
  labels:
    {{- include "cuboid.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "cuboid.selector" (list $ $role) | nindent 6 }}
{{- end }}
