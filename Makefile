# Python 3.11 comes first, because TensorFlow Federated has no build for later ones.
PYTHON ?= $(shell for p in python3.11 python3.12 python3.13; do $$p -c "" 2>/dev/null && echo $$p && exit; done; echo python3)
VENV ?= .venv
# The second stack, for `make test-all`: current TensorFlow with Keras 3.
PYTHON_KERAS3 ?= $(shell for p in python3.12 python3.13; do $$p -c "" 2>/dev/null && echo $$p && exit; done; echo python3.12)
BIN = $(VENV)/bin
# A worker for each core, up to four, since each holds a TensorFlow. The long tests come first.
PYTEST = $(BIN)/pytest -n logical --maxprocesses 4 --no-loadscope-reorder

.PHONY: lab install test test-all test-slow test-keras3 lint quick store bench

lab: install  ## open the course in JupyterLab
	$(BIN)/clinic lab

install:  ## build .venv if it is missing or stale
	@$(PYTHON) scripts/install.py $(VENV)

test: lint  ## ruff, mypy, the quick tests, and every lesson under strict nbval
	$(PYTEST) --nbval -m "not slow and not browser" notebooks tests

test-all: test-slow  ## what `make test` leaves out: the long tests, the browser, and Keras 3
	$(MAKE) test-keras3 PYTHON=$(PYTHON_KERAS3) VENV=.venv-current

test-slow: install
	$(PYTEST) -m "slow or browser" tests

# The lessons run here with their exercises unanswered. Of the long tests, those that use Keras run.
test-keras3: install
	$(PYTEST) --nbval --run-copies -m "keras or not (slow or browser)" notebooks tests
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(VENV)/colab -r tests/colab.txt
	PYTHONPATH=$(VENV)/colab $(BIN)/pytest tests/test_plotting.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

quick: install  ## the unit tests that take no more than a moment each
	$(PYTEST) -m "not slow and not browser and not tff"

store: install  ## run a lesson and store its outputs: make store LESSON=06
	$(BIN)/clinic store notebooks/$(LESSON)*.ipynb

bench: install  ## measure everything and rewrite docs/benchmarks.md
	$(BIN)/python benchmarks/page.py $(OPTIONS)
