PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
LOWEST := .venv/lowest/$(notdir $(BIN))

.PHONY: demo docs test test-lowest

demo: .venv/product
	$(BIN)/graphgoblin demo

# The manual as a site, which starts at build/site/index.html.
docs: .venv/product
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	$(BIN)/mkdocs build

test: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Without torch, and with each requirement at the lower bound that pyproject.toml gives it.
test-lowest:
	$(PYTHON) -m venv --clear .venv/lowest
	grep -oE '"[][a-z-]+>=[0-9.]+"' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv/lowest/bounds.txt
	$(LOWEST)/python -m pip install --quiet -c .venv/lowest/bounds.txt --editable ".[bench,dask,figures,postgresql]" networkx pandas pyarrow pytest
	$(LOWEST)/pytest $(TESTS)

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/development: .venv/product
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
