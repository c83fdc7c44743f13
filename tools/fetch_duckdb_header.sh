#!/usr/bin/env bash
# usage: fetch_duckdb_header.sh FOLDER
# Puts the header of DuckDB's C API there, unless it is. The package libduckdb has only the library,
# so the header comes from DuckDB's source archive on PyPI. Its version is that of environment.yml.
set -euo pipefail

version=1.5.1
sha256=b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d
header=$1/duckdb.h
[[ -f $header ]] && exit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo "duckdb==$version --hash=sha256:$sha256" >"$scratch/requirements.txt"
python -m pip download --quiet --no-deps --no-binary duckdb --dest "$scratch" \
  --requirement "$scratch/requirements.txt"
tar --extract --to-stdout --file "$scratch/duckdb-$version.tar.gz" \
  "duckdb-$version/external/duckdb/src/include/duckdb.h" >"$header.$$"
mv "$header.$$" "$header"
