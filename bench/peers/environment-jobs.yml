# The peers of `./dev bench jobs`, which creates it on first use.
name: cuboid-job-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2.5
  - scipy=1.18
  - scikit-learn=1.9
  - openblas=0.3.34
  - libblas=*=*openblas
  - python-graphblas=2025
  - pip
  # conda-forge lacks these, or is years behind.
  - pip:
      - faiss-cpu==1.16.*
      - implicit==0.7.*
      - networkit==11.3.*
