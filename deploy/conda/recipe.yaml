# See docs/install.md. The versions are those of environment.yml, which a test checks.
package:
  name: cuboid
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script: build.sh

requirements:
  build:
    # Clang compiles, with GCC's standard library: see docs/development.md.
    - clangxx 22.*
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake 4.*
    - ninja 1.13.*
    - antlr 4.13.1.*
    - python 3.12.*
    - pip
  host:
    - libabseil
    - re2
    - libgrpc 1.78.*
    - libprotobuf 6.33.*
    - rocksdb 11.8.*
    - antlr-cpp-runtime 4.13.1.*
    - spdlog 1.17.*
    - fmt
    - openblas 0.3.34.*
    - libhwy 1.4.*
    - cli11 2.7.*
    - fast_float 8.*
    - nlohmann_json 3.12.*
    - libzip 1.12.*
    - zlib 1.3.*
    - bzip2 1.0.*
    - zstd 1.5.*
    - xxhash 0.8.*
    - libiconv 1.18.*
    - libedit 3.1.*
    - libarrow 24.*
    - libparquet 24.*
    - libduckdb 1.5.1.*
    - aws-sdk-cpp
    - libcurl
    - libpng 1.6.*
    - cpp-httplib 0.43.*
    - prometheus-cpp 1.3.*
    - openssl
  # The other libraries add themselves.
  run:
    - libopenblas 0.3.34.*

tests:
  - script:
      file: test.sh
    files:
      source:
        - examples/
    requirements:
      run:
        - ${{ compiler('cxx') }}
        - cmake
        - ninja

about:
  summary: A matrix database, with a SQL-like language for linear algebra
  license: Apache-2.0
  license_file: LICENSE
