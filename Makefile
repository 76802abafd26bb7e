PYTHON ?= python3
BIN := .venv/bin
QUADRATIC := "y = a0 + a1*x + a2*x^2"

.PHONY: demo test lint generated bench

demo: .venv/has-lsqsym
	$(BIN)/lsqsym derive $(QUADRATIC)
	mkdir -p build
	$(BIN)/lsqsym generate $(QUADRATIC) --check-on examples/quadratic.csv -o build/quadratic.py
	$(BIN)/lsqsym fit $(QUADRATIC) examples/quadratic.csv --exact

test: .venv/has-test
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: .venv/has-lsqsym
	$(BIN)/python generated/refresh.py

bench: .venv/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-lsqsym: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/numpy-%: | $(BIN)/python
	$(BIN)/pip install --quiet --target $@ "numpy==$*.*"

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
