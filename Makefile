PYTHON ?= python3
BIN := .venv/bin

.PHONY: check test lint bench soak docs peers

# The gate, on the reference launcher. ARGS='my-launcher.toml' checks yours.
check: .venv/installed
	$(BIN)/fleetcheck check $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadgroup -rs $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench $(ARGS)

soak: .venv/installed-dev
	$(BIN)/python -m tests.soak $(ARGS)

docs: .venv/installed
	$(BIN)/fleetcheck explain --markdown > docs/contract.md

# Third-party programs that some tests and benchmarks run, sealed in. Without them those are skipped.
peers: .venv/installed-dev
	npm install --silent --no-audit --no-fund --prefix build/harnesses \
	  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5
	npm install --silent --no-audit --no-fund --prefix build/peers @anthropic-ai/sandbox-runtime@0.0.78
	$(BIN)/pip install --quiet --upgrade --target build/sdk claude-agent-sdk==0.2.205

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q fleetcheck conformance
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
