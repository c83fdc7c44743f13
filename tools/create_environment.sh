#!/usr/bin/env bash
# usage: create_environment.sh ENVIRONMENT.yml PREFIX
# Creates the conda environment with whichever installer the machine has, unless it is complete.
set -euo pipefail

definition=$1
prefix=$2
marker=$prefix/.complete
[[ -f $marker ]] && exit

# Two commands started together make one environment.
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
[[ -f $marker ]] && exit

# antlr-cpp-runtime ships an older GoogleTest under the same file names, so ours goes in last.
mapfile -t overwritten < <(grep -oE '\<(gtest|gmock)\>' "$definition")

with_conda() {
  local installer=$1
  if [[ $installer == micromamba ]]; then
    micromamba create --yes --quiet --override-channels --channel conda-forge \
      --prefix "$prefix" --file "$definition"
  else
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
      "$installer" env create --quiet --prefix "$prefix" --file "$definition"
  fi
  ((${#overwritten[@]} > 0)) || return 0
  local package pinned=()
  for package in "${overwritten[@]}"; do
    pinned+=("$(grep -o "$package=.*" "$definition")")
  done
  "$installer" install --yes --quiet --override-channels --channel conda-forge \
    --prefix "$prefix" --force-reinstall --no-deps "${pinned[@]}"
}

with_rattler() {
  local venv=$prefix.installer
  trap "rm -rf ${venv@Q}" EXIT
  if ! python3 -m venv --clear "$venv" &>/dev/null ||
    ! "$venv/bin/pip" install --quiet --only-binary :all: 'py-rattler==0.30.*' &>/dev/null; then
    echo "error: install micromamba (or Python 3.10+ with venv, able to reach PyPI) and try again"
    exit 1
  fi
  "$venv/bin/python" "$(dirname "$0")/install_with_rattler.py" \
    "$definition" "$prefix" "${overwritten[@]}"
}

rm -rf "$prefix" # what an interrupted attempt left
for installer in micromamba mamba conda ""; do
  [[ -n $installer ]] && command -v "$installer" >/dev/null && break
done
if [[ -n $installer ]]; then
  echo "Creating the build environment in $prefix with $installer. This happens once."
  with_conda "$installer"
else
  with_rattler
fi
touch "$marker"
