PYTHON ?= python3
BIN := .venv/bin
# The type checker and the import linter need the folders arranged as they are installed.
STAGE := build/lint

.PHONY: demo test test-lowest lint clean

demo: .venv/installed
	$(BIN)/outsample demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests again, in an environment of the oldest libraries that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^]/s/^ *"\([a-z0-9-]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/lowest.txt --editable '.[dev]'
	.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(STAGE)/outsample && mkdir -p $(STAGE) && cp -R app $(STAGE)/outsample
	cp -R engine reports scenarios strategies $(STAGE)/outsample
	cd $(STAGE) && ../../$(BIN)/mypy --config-file ../../pyproject.toml outsample ../../benchmarks/*.py ../../benchmarks/peers/*.py
	cd $(STAGE) && ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

clean:
	rm -rf .venv .venv-lowest build outsample.egg-info
