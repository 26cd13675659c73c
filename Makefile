# `make example` runs the main job and `make test` the tests. Both first install into $(VENV).
VENV ?= .venv
PYTHON ?= python3

.PHONY: example test reference

example: $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet .
	$(VENV)/bin/sigssm simulate -o example.tsv
	$(VENV)/bin/sigssm fit example.tsv -o example

# The tests fill every core, so the threads of their oracles' BLAS would only wait.
test: $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet $(PIP_FLAGS) '.[test]'
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/pytest -n auto

reference: $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet '.[docs]'
	$(VENV)/bin/python docs/reference.py

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)
