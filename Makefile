PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-hosts stress lint format dist clean
.PHONY: wheels pins bench bench-scale bench-model bench-install

demo: .venv/runtime
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: lint
	$(BIN)/pytest -n 4 --dist worksteal

# Runs the real agent hosts against a scripted model: see CONTRIBUTING.md.
HOSTS ?= claude codex gemini hermes openclaw opencode
test-hosts: .venv/ready
	PYTHON=$(PYTHON) tests/hosts/install $(HOSTS)
	$(BIN)/pytest -n 2 --dist worksteal -v tests/hosts/test_machine.py $(HOSTS:%=tests/hosts/test_%.py)

# STRESS=short is what CI runs. STRESS_SEED=N repeats a run's choices.
STRESS ?= full
stress: .venv/ready
	STRESS=$(STRESS) $(BIN)/pytest -n 2 --dist worksteal tests/stress tests/journal/test_nothing_is_lost.py

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

dist: .venv/ready
	rm -rf dist
	$(BIN)/python -m build --quiet

format: .venv/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# These two are for a release: see CONTRIBUTING.md.
wheels: .venv/ready
	.ci/wheels

pins: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m compat.record

# make bench [NOTES=folder] [QUERIES=file] [PAGES=n] [ARGS=--help]
BENCH = @.bench/venv/bin/python -m benchmarks.speed --memoryd .bench/venv/bin/memoryd
BENCH_OPTIONS = $(if $(NOTES),--notes "$(NOTES)") $(if $(QUERIES),--queries "$(QUERIES)") $(if $(PAGES),--pages $(PAGES)) $(ARGS)

bench: bench-install
	$(BENCH) peers $(BENCH_OPTIONS)

bench-scale: bench-install
	$(BENCH) scale $(BENCH_OPTIONS)

bench-model: EXTRAS := [semantic]
bench-model: bench-install
	$(BENCH) model $(BENCH_OPTIONS)

# As users get it, from a wheel: an editable install starts slower.
bench-install:
	@test -x .bench/venv/bin/pip || $(PYTHON) -m venv .bench/venv
	@.bench/venv/bin/pip install --quiet '.$(EXTRAS)' >&2

# The demo waits for the product alone, and not for the tools and the model's libraries.
.venv/runtime: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memoryd needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/ready: .venv/runtime
	$(BIN)/pip install --quiet --editable '.[dev,semantic]'
	@touch $@

clean:
	rm -rf .venv .bench .hosts dist .hypothesis .*_cache
