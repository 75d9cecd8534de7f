PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PEERS := .venv-peers
# implicit and Surprise, which the benchmark times, have no wheels for Python 3.15.
PEERS_PYTHON ?= python3.14
REPRODUCE := $(BIN)/pricerec reproduce
FULL := --profile full --out figures
PAPER := --profile paper --out figures/paper
# The search misses these, which do better on Complete Journey's validation rows.
ALSO_TRY := 'also_try=[{"dropout": 0.0, "weight_decay": 3e-7, "learning_rate": 0.1, "alpha": 0.5}]'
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
	$(REPRODUCE) 01 02 03 $(FULL) --dataset yelp-2020
	$(REPRODUCE) 04 $(FULL) --dataset yelp-2020 -p tuned_only=true -p seeds=5
	$(REPRODUCE) 04 07 08 09 $(PAPER) --dataset yelp-2020
	$(REPRODUCE) 05 $(FULL) --dataset yelp-2020 -p own_searches=false -p seeds=1
	$(REPRODUCE) 01 02 03 06 07 14 17 $(FULL) --dataset amazon-beauty
	$(REPRODUCE) 05 $(FULL) --dataset amazon-beauty -p own_searches=false -p seeds=5
	$(REPRODUCE) 15 $(FULL) --dataset amazon-beauty-whole
	$(REPRODUCE) 01 02 03 15 17 $(FULL) --dataset complete-journey
	$(REPRODUCE) 05 $(FULL) --dataset complete-journey -p own_searches=false -p $(ALSO_TRY) -p seeds=5
	$(REPRODUCE) 10 11 12 13 $(FULL) --dataset whisky -p seeds=3
	$(REPRODUCE) 10 11 12 13 $(FULL) --dataset amazon-games -p seeds=3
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
	$(PEERS_PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	$(PEERS)/bin/pip install --quiet --no-deps recbole==1.2.1
	touch $@

benchmark: $(READY) $(PEERS)/.installed
	$(BIN)/python -m benchmarks $(ONLY)
