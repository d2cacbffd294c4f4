# Each target but gpu sets up what it needs in .venv first.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo book notebooks test oldest gpu

demo: .venv/.core
	rm -rf out/demo
	$(BIN)/prsn demo --out out/demo

book: .venv/.book
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going

notebooks: .venv/.dev
	$(BIN)/python tools/notebooks.py --force

test: .venv/.dev book
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude notebooks .
	$(BIN)/mypy
	test -d node_modules/@mathjax || npm install --silent --no-save --prefix . mathjax@4.1.3 \
		|| echo "MathJax is not installed, so the browser tests cannot run."
	$(BIN)/python -m pytest --numprocesses 2 --dist loadscope

# The package's tests with every dependency at its floor. Needs Python 3.12.
oldest:
	python3.12 -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet uv
	.venv-oldest/bin/uv pip install --quiet --python .venv-oldest --resolution lowest-direct -e ".[dev]"
	.venv-oldest/bin/python -m pytest --numprocesses 2 --dist loadscope tests --ignore tests/book

# Uses the machine's own Python, whose torch matches its CUDA driver.
gpu:
	python3 -m pytest -m cuda tests/test_models.py tests/test_bayes.py tests/test_dccf_models.py
	python3 -m benchmarks training

.venv/.core: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) -e .
	touch $@

.venv/.book: .venv/.core
	$(INSTALL) -e ".[book]"
	touch $@

.venv/.dev: .venv/.book
	$(INSTALL) -e ".[book,dev,dask]"
	touch $@
