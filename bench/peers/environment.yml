# The peers that the build environment lacks. `./dev bench` creates it on first use.
name: cuboid-peers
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
  - python-graphblas=2025
  - pip
