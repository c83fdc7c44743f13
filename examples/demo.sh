#!/usr/bin/env bash
# usage: demo.sh [RATINGS [TITLES]]
# Recommends from a file of ratings, or generated ones. `./dev demo` builds Cuboid and runs this.
set -euo pipefail

examples=$(dirname "${BASH_SOURCE[0]}")
cuboid=${CUBOID_BINARY:-$examples/../build/release/bin/cuboid}

if [[ $# -eq 0 ]]; then
  echo "These ratings are generated, not real. To use your own: ./dev demo RATINGS [TITLES]"
  ratings=(-f "$examples/generate_ratings.sql")
else
  echo "These ratings come from $1."
  ratings=(--param "ratings=$1" -f "$examples/load_ratings.sql")
  [[ $# -eq 1 ]] || ratings+=(--param "titles=$2" -f "$examples/load_titles.sql")
fi
echo "Below: the matrix, the plan for one update, and the relative loss as examples/gnmf.sql runs."
echo "Then examples/recommender.sql: its errors on held-out ratings, and a user's five best films."
exec "$cuboid" --format table "${ratings[@]}" -c 'DESCRIBE V' -f "$examples/gnmf.sql" \
  -f "$examples/recommender.sql"
