#!/usr/bin/env bash
# Run by rattler-build, with the package installed in $PREFIX and a copy of examples/.
set -euo pipefail

cuboid -f examples/generate_ratings.sql -c "COPY V TO 'ratings.parquet'"
cuboid --workers 2 --format csv -c "
  CREATE MATRIX V FROM 'ratings.parquet';
  CALL gnmf(V, rank => 20) INTO W, H;
  SELECT norm(V - W @ H) / norm(V) < 0.9 AS fits;" | tail -n 1 | grep -x 1

cmake -S examples/cpp -B example -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX"
cmake --build example
cuboid server --data db --listen 127.0.0.1:0 2>server.log &
server=$!
trap 'kill $server; wait $server' EXIT
for _ in {1..300}; do
  address=$(grep -Po 'listening on \K\S+:\d+' server.log) && break
  sleep 0.1
done
example/factorize "$address" | grep -x "eve 6"
