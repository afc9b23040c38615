PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
BUILT := _build/html/.built
SOURCES := _config.yml _toc.yml $(shell find book lossnotes tools -type f \
  -not -path '*/.*' -not -path '*/__pycache__/*')
# A notebook's cells share a kernel, so each file stays with one worker.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile
# Notebook kernels and tools started by other tools must come from this environment too.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: env book course pdf unit test lint lab refresh bench compatibility lock clean

env: $(READY)

$(READY): requirements/pinned.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements/pinned.txt -e .
	touch $@

book: $(BUILT)

# Any change rebuilds every page: Sphinx would neither re-run a chapter when the package
# changes, nor repeat the warnings of a page that it has already read.
$(BUILT): $(READY) $(SOURCES)
	rm -rf _build/html _build/.doctrees _build/jupyter_execute
	$(BIN)/jupyter-book build . --warningiserror --keep-going
	touch $@

course: book
	$(BIN)/python -m tools.course

pdf: env
	$(BIN)/python -m tools.pdf

unit: env
	$(PYTEST) tests lossnotes --ignore tests/book --ignore tests/course -m "not slow"

test: course
	$(PYTEST)

# JupyterLab draws stored sliders only in notebooks that are trusted.
lab: env
	$(BIN)/jupyter trust book/*.ipynb book/*/*.ipynb
	$(BIN)/jupyter lab book/index.ipynb --ServerApp.root_dir=.

refresh: env
	$(BIN)/python -m tools.notebooks refresh $(NOTEBOOKS)

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Run it alone on the machine. PARTS="training scale" redoes only those tables.
bench: env
	$(BIN)/python -m benchmarks $(PARTS)

# Needs uv, and Python 3.11, 3.12 and 3.13.
compatibility:
	tools/compatibility.sh

# Needs uv. One set of pins serves every supported Python and platform.
lock:
	uv pip compile pyproject.toml requirements/extra.in --extra dev --universal \
	  --python-version 3.11 --fork-strategy fewest --override requirements/overrides.txt \
	  --no-annotate --no-header --quiet --output-file requirements/pinned.txt

clean:
	rm -rf _build
