PYTHON ?= python3
BIN := .venv/bin
EXTRAS := cluster,deep,excel,minigrid,parquet

.PHONY: demo test lint bench

demo: .venv/.core
	$(BIN)/fewbits transfer --out runs/demo --force

# numba's cache misses edits to a kernel's callees in other files, so tests compile afresh.
test: lint
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_CACHE_DIR=$$cache OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks --write $(AREAS)

.venv/.core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.test .venv/.bench: .venv/.%: .venv/.core
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]" --group $*
	touch $@
