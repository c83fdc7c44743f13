# The programs that `./dev test --cluster` runs Cuboid with.
name: cuboid-cluster
channels:
  - conda-forge
dependencies:
  - etcd=3.4
  - seaweedfs=4
  - kubernetes-helm=4
  - kubernetes-server=1.34
  - kubernetes-client=1.34
  - docker-compose=5
