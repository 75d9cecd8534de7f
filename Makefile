PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PEERS := .venv-peers
REPRODUCE := $(BIN)/pricerec reproduce
RANKING := 01 02 03 04 05 06 07 08 09 14 15
# Each test process gets one thread, so that the processes do not fight over the cores.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

.PHONY: notebooks figures findings lab test test-slow lint refresh benchmark

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

notebooks: $(READY)
	$(REPRODUCE)

figures: $(READY)
	$(REPRODUCE) $(RANKING) --profile full --dataset complete-journey
	$(REPRODUCE) $(RANKING) --profile full --dataset amazon-beauty
	$(REPRODUCE) --profile full --dataset whisky
	$(REPRODUCE) --profile full --dataset simulated-ratings
	$(REPRODUCE) 04 --profile paper --dataset amazon-beauty --out figures/paper
	$(REPRODUCE) 01 04 07 09 --profile paper --dataset yelp-2020 --out figures/paper -p seeds=1
	$(REPRODUCE) 11 --profile paper --dataset whisky --out figures/paper
	$(MAKE) findings

# Brings the README's tables and the notebooks' answers in line with figures/.
findings: $(READY)
	$(BIN)/python -m tools.readme
	$(BIN)/python -m tools.stored_cells

lab: $(READY)
	$(BIN)/python -m tools.lab

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(PYTEST) tests pricerec_core
	PRICEREC_CACHE="$$(mktemp -d)"; export PRICEREC_CACHE; trap 'rm -rf "$$PRICEREC_CACHE"' EXIT; \
	$(PYTEST) --dist loadscope --nbval --nbval-current-env notebooks

test-slow: $(READY)
	$(BIN)/pytest -m slow -s tests

# Rewrites the outputs stored in notebooks/, for committing.
refresh: $(READY)
	$(BIN)/jupyter nbconvert --to notebook --execute --inplace \
		--ExecutePreprocessor.record_timing=False --ExecutePreprocessor.store_widget_state=False \
		$(or $(NOTEBOOKS),notebooks/*.ipynb)

$(PEERS)/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	$(PEERS)/bin/pip install --quiet --no-deps recbole==1.2.1
	touch $@

benchmark: $(READY) $(PEERS)/.installed
	$(BIN)/python -m benchmarks $(ONLY)
