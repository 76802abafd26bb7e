PYTHON ?= python3
BIN := .venv/bin
QUADRATIC := "y = a0 + a1*x + a2*x^2"
LOWEST := .venv/lowest
CORE := accuracy algebra first_use fit_output many_fits model render tables_files tables_memory
# The first tests what Typer and SciPy import at start-up, which is more in old versions. The second is slow.
LEFT_OUT := heavy_library or drawn_problems
HAS_NPM := $(shell command -v npm)
NODE_MODULES := playground/node_modules/.installed
PORT ?= 8000

.PHONY: demo test test-lowest lint generated bench playground playground-build

demo: .venv/has-lsqsym
	$(BIN)/lsqsym derive $(QUADRATIC)
	mkdir -p build
	$(BIN)/lsqsym generate $(QUADRATIC) --check-on examples/quadratic.csv -o build/quadratic.py
	$(BIN)/lsqsym fit $(QUADRATIC) examples/quadratic.csv --exact

test: .venv/has-test $(if $(HAS_NPM),$(NODE_MODULES))
	$(BIN)/pytest -q -n auto --dist loadfile

# The second install keeps to the versions of the first, so that no test tool can raise one.
test-lowest: .venv/has-test
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[fast,dask]"
	$(BIN)/uv pip freeze --quiet --python $(LOWEST) --exclude-editable > $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/versions.txt hypothesis openpyxl pytest pytest-xdist
	env -u PYTHONDONTWRITEBYTECODE $(LOWEST)/bin/pytest -q -n auto --disable-warnings -k "not ($(LEFT_OUT))" $(CORE:%=tests/test_%.py)

lint: .venv/has-test $(if $(HAS_NPM),$(NODE_MODULES))
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(if $(HAS_NPM),npm run --silent --prefix playground check)

generated: .venv/has-lsqsym
	$(BIN)/python generated/refresh.py

bench: .venv/has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py $(ONLY)

playground: playground-build
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory build/playground $(PORT)

playground-build: .venv/has-lsqsym $(NODE_MODULES)
	$(BIN)/python playground/build.py

$(NODE_MODULES): playground/package.json
	cd playground && npm install --silent --ignore-scripts --no-audit --no-fund
	touch $@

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
