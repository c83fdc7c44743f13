# docs/containers.md describes the chart.

image:
  # Required: where you have pushed the image.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  # For workers with GPUs. By default the tag with -cuda after it.
  cudaTag: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# How many workers hold a copy of each block: --replicas.
copies: 2

coordinator:
  # More than one needs etcd.
  replicas: 1
  cpus: 1
  memory: 2Gi
  # For the catalog. With etcd no volume is claimed.
  storage:
    size: 10Gi
    className: ""
  # More flags, such as --worker-timeout=5.
  args: []
  annotations: {}
  nodeSelector: {}
  tolerations: []
  # By default, pods of one kind prefer different nodes.
  affinity: {}

worker:
  replicas: 3
  # The request, and --threads.
  cpus: 2
  # The request and the limit. --memory is 80% of it, and leaves at least 256Mi.
  memory: 4Gi
  # Of nvidia.com/gpu.
  gpus: 0
  runtimeClassName: ""
  # For stored blocks, and those that spill.
  storage:
    size: 50Gi
    className: ""
  args: []
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

tokens:
  # A Secret with the keys token and read-token. By default the chart makes one.
  secret: ""

tls:
  # Without it, tokens and data cross the network in the clear.
  enabled: true
  # A Secret with the keys tls.crt, tls.key and ca.crt. By default the chart makes one.
  secret: ""
  # More DNS names for the certificate that the chart makes.
  names: []

etcd:
  # HOST:PORT or URLs of an etcd that you run. It then keeps the catalog.
  endpoints: []
  # By default /cuboid/NAMESPACE/NAME.
  prefix: ""
  # A Secret with ca.crt, for an etcd with TLS.
  secret: ""
  # Whether to show etcd that Secret's tls.crt and tls.key.
  clientCertificate: false

s3:
  # Each is s3://BUCKET or s3://BUCKET/PREFIX, and becomes a --file-root.
  roots: []
  # The URL of a store other than Amazon's.
  endpoint: ""
  region: ""
  # A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  secret: ""
  # Whether to ask the node's metadata service for credentials.
  instanceMetadata: false

# The Service of a single coordinator.
service:
  type: ClusterIP
  annotations: {}

serviceAccountName: ""
clusterDomain: cluster.local
logFormat: json
