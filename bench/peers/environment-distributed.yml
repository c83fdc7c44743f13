# The peers that run on several processes or on the JVM. `./dev bench` creates it on first use.
name: cuboid-distributed-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy
  - scipy
  - libblas=*=*openblas
  - dask=2026
  - distributed=2026
  - scalapack=2.2
  - openmpi=5
  - mpi4py=4
  - pyspark=4.1
  - openjdk=17
  - pip
