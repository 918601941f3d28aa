PYTHON ?= python3
DATA ?= data
WORK ?= work
PAGE ?=
RELEASE ?=
MEDSPACY ?=
BIN := .venv/bin

# Compiling every module of the dependencies takes longer than all the rest of an install. Python compiles those that it uses.
INSTALL := -m pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-wheel test-spark test-medspacy lint benchmark benchmark-quick benchmark-notes

.venv/.light: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/.light
	@$(BIN)/python docs/examples/code_note.py docs/example_note.txt
	@printf '\nSINGLE WORDINGS\n'
	@$(BIN)/spacy-ncl link "ckd 5" "chr iron deficiency anemia" "dm 1 with neuropaty" "L ankle sprain" \
		"hx of breast cancer" "Alzheimer's" "metformin 500 mg"

test: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# Builds the wheel, and uses it as a user would: with no extras, and outside the clone.
test-wheel: .venv/.installed
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	$(BIN)/python -m build --outdir "$$folder" > /dev/null && \
	$(PYTHON) -m venv "$$folder/venv" && cd "$$folder" && \
	venv/bin/python $(INSTALL) *.whl && \
	OMP_NUM_THREADS=1 venv/bin/python "$(CURDIR)/tests/light_install.py"

test-spark: .venv/.installed
	$(BIN)/python $(INSTALL) --constraint constraints.txt --editable ".[spark]"
	$(BIN)/python -m pytest -m spark

# medspaCy holds spaCy at 3.7, so this also tests the oldest spaCy that is supported.
test-medspacy: .venv/.installed
	$(PYTHON) -m venv .venv-medspacy
	.venv-medspacy/bin/python $(INSTALL) --constraint constraints.txt --editable . \
		medspacy==1.3.1 spacy==3.7.5 pytest pytest-xdist hypothesis
	.venv-medspacy/bin/python -m pytest -m medspacy tests/pipeline/test_medspacy.py

benchmark: .venv/.installed
	$(BIN)/python -m benchmarks.run "$(DATA)" --work "$(WORK)" $(if $(PAGE),--page "$(PAGE)")

benchmark-quick: .venv/.installed
	$(BIN)/python -m benchmarks.run "$(DATA)" --work "$(WORK)" --quick $(if $(PAGE),--page "$(PAGE)")

benchmark-notes: .venv/.installed
	$(BIN)/python -m benchmarks.notes "$(DATA)" --work "$(WORK)" --release "$(RELEASE)" \
		$(if $(MEDSPACY),--medspacy "$(MEDSPACY)")

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
