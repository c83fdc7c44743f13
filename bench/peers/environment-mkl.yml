# MKL takes OpenBLAS's place, and so needs an environment to itself.
name: cuboid-mkl
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy
  - scipy
  - sparse_dot_mkl=0.9
