PYTHON ?= python3
DATA ?= data
WORK ?= work
BIN := .venv/bin

.PHONY: demo test test-spark test-medspacy lint benchmark benchmark-quick

.venv/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/.installed
	@$(BIN)/python docs/examples/code_note.py docs/example_note.txt
	@printf '\nSINGLE WORDINGS\n'
	@$(BIN)/spacy-ncl link "ckd 5" "chr iron deficiency anemia" "dm 1 with neuropaty" "L ankle sprain" \
		"hx of breast cancer" "Alzheimer's" "metformin 500 mg"

test: .venv/.installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

test-spark: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[spark]"
	$(BIN)/python -m pytest -m spark

# medspaCy holds spaCy at 3.7, so this also tests the oldest spaCy that is supported.
test-medspacy: .venv/.installed
	$(PYTHON) -m venv .venv-medspacy
	.venv-medspacy/bin/python -m pip install --quiet --constraint constraints.txt --editable . \
		medspacy==1.3.1 spacy==3.7.5 pytest pytest-xdist hypothesis
	.venv-medspacy/bin/python -m pytest -m medspacy tests/pipeline/test_medspacy.py

benchmark: .venv/.installed
	$(BIN)/python -m benchmarks.run "$(DATA)" --work "$(WORK)"

benchmark-quick: .venv/.installed
	$(BIN)/python -m benchmarks.run "$(DATA)" --work "$(WORK)" --quick

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
