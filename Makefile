# Each target makes the virtual environment that it needs under .venv/, the first time it is run.
# ARGS goes to pytest or to the benchmarks: make test ARGS="-k schemas"

PYTHON ?= python3
OLDEST_AND_NEWEST = 3.11 3.14
PYTEST = -m pytest -q
# Many tests start a Python, which would otherwise compile the package afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-pythons conformance bench bench-operators lint format fuzz goldens clean
.PRECIOUS: .venv/%/ready .venv/python-%/installed

demo: .venv/demo/ready
	@$(<D)/bin/python examples/demo.py

test: .venv/test/ready
	$(<D)/bin/python $(PYTEST) -n auto $(ARGS)

test-pythons: $(OLDEST_AND_NEWEST:%=test-python-%)

test-python-%: .venv/python-%/installed
	$(<D)/bin/python $(PYTEST) -n auto $(ARGS)

conformance: .venv/conformance/ready
	$(<D)/bin/python $(PYTEST) -n auto tests/conformance $(ARGS)

bench: .venv/bench/ready .venv/bench/openvino
	$(<D)/bin/python -m tests.benchmarks $(ARGS)

bench-operators: .venv/bench/ready
	$(<D)/bin/python -m tests.benchmarks.operators $(ARGS)

lint: .venv/lint/ready
	$(<D)/bin/ruff format --check .
	$(<D)/bin/ruff check .
	$(<D)/bin/mypy

format: .venv/lint/ready
	$(<D)/bin/ruff format .
	$(<D)/bin/ruff check --fix .

fuzz: .venv/test/ready
	$(<D)/bin/python $(PYTEST) -n auto --fuzz-programs 50000 --fuzz-rounds 100 $(ARGS) \
		tests/native/test_random_programs.py tests/native/test_dense_groups.py tests/fuzz \
		tests/numpy_code/test_table.py

goldens: .venv/test/ready
	$(<D)/bin/python $(PYTEST) --update-goldens $(ARGS)

clean:
	rm -rf .venv dist

# An environment holds minijit with all its extras, and the dependency group of the same name.
.venv/%/ready: pyproject.toml hatch_build.py
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "pip>=25.1"
	$(@D)/bin/python -m pip install --quiet --editable ".[all]" --group $*
	@touch $@

# Without its dependencies, one of which sends usage statistics.
.venv/bench/openvino: .venv/bench/ready
	$(@D)/bin/python -m pip install --quiet --no-deps openvino
	@touch $@

# The tests' environment on one version of Python. conda-forge has those that are not installed.
.venv/python-%/installed: pyproject.toml hatch_build.py
	test -x $(@D)/bin/python || python$* -m venv $(@D) 2>/dev/null || { rm -rf $(@D) && \
		micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge python=$* pip; }
	$(@D)/bin/python -m pip install --quiet "pip>=25.1"
	$(@D)/bin/python -m pip install --quiet --editable ".[all]" --group test
	@touch $@
