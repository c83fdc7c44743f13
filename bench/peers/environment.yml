# GraphBLAS and DuckDB, which the build environment lacks, beside that one's NumPy, SciPy and pandas
# and what cuboiddb needs. `./dev bench` creates it on first use.
name: cuboid-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - pandas=3.0
  - openblas=0.3.34
  - libblas=*=*openblas
  - python-graphblas=2025
  - python-duckdb=1
  - grpcio=1.78
  - protobuf=6.33
