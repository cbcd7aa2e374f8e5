PYTHON ?= python3
BIN := .venv/bin
MEMBERS := hookspecs host $(wildcard plugins/*)
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal
INSTALLED := .venv/.installed
BENCH ?= $(patsubst tests/benchmarks/bench_%.py,%,$(wildcard tests/benchmarks/bench_*.py))

unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-exhaustive test-install test-live test-clients test-crate lint bench docs npm

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

test: $(INSTALLED)
	$(PYTEST) -m "not slow and not exhaustive"

test-slow: $(INSTALLED)
	$(PYTEST) -m slow

test-exhaustive: $(INSTALLED)
	$(PYTEST) -m exhaustive

test-install: $(INSTALLED)
	tests/packaging/pip_routes.sh

test-live: $(INSTALLED)
	PYTHON=$(BIN)/python tests/live/run

test-clients: $(INSTALLED)
	PYTHON=$(BIN)/python tests/clients/run

test-crate: $(INSTALLED)
	PYTHON=$(BIN)/python tests/crate/run

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(addsuffix /src,$(MEMBERS))
	$(BIN)/lint-imports --no-logo

# `make bench BENCH=host` runs one.
bench: $(INSTALLED) npm
	@for name in $(BENCH); do echo "== $$name"; PYTHONPATH=tests $(BIN)/python tests/benchmarks/bench_$$name.py || exit; done

docs: $(INSTALLED)
	PYTHONPATH=tests $(BIN)/python -m support.task_reference > docs/task-reference.md

# The MCP Inspector, Playwright and a benchmark's peer. Without them, their tests are skipped.
npm:
	cd tests && npm install --no-package-lock --no-audit --no-fund --loglevel=error

$(INSTALLED): pyproject.toml $(addsuffix /pyproject.toml,$(MEMBERS))
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("This needs Python 3.11+: make PYTHON=python3.12 ...")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install -q uv; }
	$(BIN)/uv pip install -q -p .venv --no-sources --compile-bytecode $(addprefix -e ,$(MEMBERS)) \
		-e 'plugins/agent[openai,anthropic]' -e 'plugins/rag[embeddings]' --group test --group lint
	touch $@
