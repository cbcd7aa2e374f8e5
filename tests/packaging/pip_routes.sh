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

try_coding() (
  echo "uv tool install bundles/coding"
  export UV_TOOL_DIR="$scratch/tools" UV_TOOL_BIN_DIR="$scratch/bin"
  "$repository/.venv/bin/uv" tool install -q -p "$repository/.venv/bin/python" "$scratch/clone/bundles/coding"
  "$scratch/bin/scouthost" -C "$scratch/clone" workflow task ComputerUse read --path README.md | grep -c scouthost
)

git clone -q "$repository" "$scratch/clone"
(cd "$scratch/clone" && try '.[embeddings,openai,anthropic]')
try_coding
try "git+file://$scratch/clone"
(cd "$scratch/clone" && "$repository/.venv/bin/uv" build -q --all-packages)
try "$scratch"/clone/dist/*.whl
