#!/usr/bin/env bash
# Run by rattler-build, in a copy of the sources.
set -euo pipefail

# Those that conda sets are GCC's.
unset CFLAGS CXXFLAGS
export CC=$BUILD_PREFIX/bin/clang CXX=$BUILD_PREFIX/bin/clang++

PATH=$BUILD_PREFIX/bin:$PATH tools/fetch_duckdb_header.sh "$BUILD_PREFIX/include"

# The flags are for the precompiled headers too. Without time stamps those are the same in every
# build, so that a compiler cache can be used.
cmake -S . -B build -G Ninja \
  -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_INSTALL_PREFIX="$PREFIX" \
  -DCMAKE_PREFIX_PATH="$PREFIX" \
  -DCMAKE_CXX_FLAGS_RELEASE="-O2 -isystem $PREFIX/include -Xclang -fno-pch-timestamp" \
  -DCUBOID_PRECOMPILED_FOLDER="$PWD/build/precompiled" \
  -DDUCKDB_INCLUDE_FOLDER="$BUILD_PREFIX/include" \
  -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON \
  -DBUILD_TESTING=OFF
cmake --build build --target installable --parallel "$CPU_COUNT"
cmake --install build
