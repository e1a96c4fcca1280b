# Python 3.11 comes first, because TensorFlow Federated has no build for later ones.
PYTHON ?= $(shell for p in python3.11 python3.12 python3.13; do $$p -c "" 2>/dev/null && echo $$p && exit; done; echo python3)
VENV ?= .venv
BIN = $(VENV)/bin
# A worker for each core, up to four, since each holds a TensorFlow. The long tests come first.
PYTEST = $(BIN)/pytest -n logical --maxprocesses 4 --no-loadscope-reorder

.PHONY: lab install test lint quick test-copies store bench

lab: install  ## open the course in JupyterLab
	$(BIN)/clinic lab

install:  ## build .venv if it is missing or stale
	@$(PYTHON) scripts/install.py $(VENV)

test: lint  ## ruff, mypy, the unit tests, and every lesson under strict nbval
	$(PYTEST) --nbval tests notebooks

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

quick: install  ## the unit tests that take no more than a moment each
	$(PYTEST) -m "not slow and not browser and not tff"

test-copies: install  ## the unit tests, and every lesson under strict nbval with its exercises unanswered
	$(PYTEST) --nbval --run-copies -m "not browser" tests notebooks

store: install  ## run a lesson and store its outputs: make store LESSON=06
	$(BIN)/clinic store notebooks/$(LESSON)*.ipynb

bench: install  ## measure everything and rewrite docs/benchmarks.md
	$(BIN)/python benchmarks/page.py $(OPTIONS)
