PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test stress lint format dist clean

demo: .venv/runtime
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: lint
	$(BIN)/pytest -n 3 --dist worksteal

# STRESS=short takes about a minute. STRESS_SEED=N repeats a run's choices.
STRESS ?= full
stress: .venv/ready
	STRESS=$(STRESS) $(BIN)/pytest -n 2 --dist worksteal tests/stress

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
	rm -rf .venv dist .hypothesis .*_cache
