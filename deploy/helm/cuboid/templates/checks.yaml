{{/* What values.schema.json cannot say, or not clearly. This renders nothing. */}}
{{- $name := include "cuboid.name" . }}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,39}$" $name) }}
{{- fail (printf "the name %s must start with a letter, and have at most 40 letters, digits and hyphens: choose another name for the release" $name) }}
{{- end }}

{{- with .Values }}
{{- if not .image.repository }}
{{- fail "image.repository is required: build the Dockerfile, push the image, and name it here" }}
{{- end }}
{{- if gt (int .copies) (int .worker.replicas) }}
{{- fail (printf "copies is %v, but worker.replicas is only %v: each copy needs a worker of its own" .copies .worker.replicas) }}
{{- end }}
{{- range $role := list "coordinator" "worker" }}
{{- $memory := (get $.Values $role).memory }}
{{- if lt (include "cuboid.mebibytes" $memory | int) 512 }}
{{- fail (printf "%s.memory is %s, and must be at least 512Mi" $role $memory) }}
{{- end }}
{{- end }}

{{- if and (not .tls.enabled) (or .tls.secret .tls.names) }}
{{- fail "tls.secret and tls.names need tls.enabled" }}
{{- end }}
{{- if and .tls.secret .tls.names }}
{{- fail "tls.names cannot be added to the certificate in tls.secret" }}
{{- end }}

{{- if and (gt (int .coordinator.replicas) 1) (not .etcd.endpoints) }}
{{- fail "several coordinators need etcd.endpoints: without etcd each would have a catalog of its own" }}
{{- end }}
{{- if and (gt (int .coordinator.replicas) 1) (ne .service.type "ClusterIP") }}
{{- fail "service.type needs a single coordinator: clients of several must call each by its name" }}
{{- end }}
{{- if and (or .etcd.prefix .etcd.secret) (not .etcd.endpoints) }}
{{- fail "etcd.prefix and etcd.secret need etcd.endpoints" }}
{{- end }}
{{- if and .etcd.clientCertificate (not .etcd.secret) }}
{{- fail "etcd.clientCertificate needs etcd.secret" }}
{{- end }}

{{- if and (or .s3.endpoint .s3.region .s3.secret .s3.instanceMetadata) (not .s3.roots) }}
{{- fail "s3.roots is empty, so no statement could use S3" }}
{{- end }}
{{- end }}
