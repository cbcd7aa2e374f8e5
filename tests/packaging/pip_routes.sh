#!/usr/bin/env bash
# Installs the committed tree by each documented route, with real pip, and uses the result outside the checkout.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

try() (
  echo "pip install $*" | cut -c1-100
  rm -rf "$scratch/env" "$scratch/project"
  "$repository/.venv/bin/python" -m venv "$scratch/env"
  "$scratch/env/bin/pip" install -q --no-compile --disable-pip-version-check "$@"
  mkdir "$scratch/project"
  cd "$scratch/project"
  "$scratch/env/bin/scouthost" init Reading >/dev/null
  "$scratch/env/bin/scouthost" workflow task Reading minutes --file workflow.py
  "$scratch/env/bin/scouthost" workflow task ScoutCoder help_search --query 'write a plugin' | grep -c plugin
  "$scratch/env/bin/scouthost" doctor | grep 'Plugins:'
)

git clone -q "$repository" "$scratch/clone"
(cd "$scratch/clone" && try .)
try "git+file://$scratch/clone"
(cd "$scratch/clone" && "$repository/.venv/bin/uv" build -q --all-packages)
try "$scratch"/clone/dist/*.whl
