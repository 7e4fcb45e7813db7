"""Every operator gives PyTorch's values, dtypes and shapes, in a script and outside one."""

import contextlib
import itertools
from pathlib import Path

import pytest

import minijit
import minijit.torch
from minijit.backends.native.llvm import engine
from minijit.backends.native.loops import kernel, regions
from minijit.backends.native.loops.lowering.dispatch import has_rule
from tests.conformance import operator_cases
from tests.conformance.operator_cases import SUITES, fresh, identical
from tests.support.compare import assert_same

LINES = Path(__file__).with_name("operator_misses.txt").read_text().splitlines()
KNOWN_MISSES = {tuple(line.split("#")[0].split()) for line in LINES} - {()}
# Of each suite, every so many samples also run natively. All would take too long to compile.
NATIVE_STEPS = [("common", 7), ("noncontiguous", 19)]


def check(case, function, noncontiguous=False):
    arrays = fresh(case.inputs, noncontiguous)
    try:
        assert_same(function(*arrays), case.result)
        if case.inputs_after is None:
            assert identical(arrays, case.inputs), "an argument was modified"
        else:
            assert_same(arrays, case.inputs_after)
    except Exception as error:
        error.add_note(f"{case.label}, on {[array.shape for array in case.inputs]}:\n{case.source}")
        raise


def expect_miss(request, suite, name):
    if (suite, name) in KNOWN_MISSES:
        request.applymarker(pytest.mark.xfail(reason="a known miss", strict=True))


def test_each_known_miss_names_a_test():
    names = operator_cases.names()
    assert {(suite, name) for suite in (*SUITES, "errors") for name in names} >= KNOWN_MISSES


@pytest.mark.parametrize("name", operator_cases.names())
@pytest.mark.parametrize("suite", SUITES)
def test_in_a_script(suite, name, request):
    expect_miss(request, suite, name)
    cases = operator_cases.cases(name, suite)
    if not cases:
        pytest.skip("no sample in these dtypes has one right answer")
    for case in cases:
        check(case, minijit.CompilationUnit(case.source).f, SUITES[suite].noncontiguous)


@pytest.mark.parametrize("part", range(4))
def test_in_native_code(part, monkeypatch):
    """A single call is usually left to numpy, so here whatever can be compiled is."""
    compiled = []

    def compile_roughly(text, _):
        compiled.append(text)
        return engine.compile_module(text, engine.Effort.ROUGH)

    monkeypatch.setattr(regions, "_WORTH_COMPILING", 1)
    monkeypatch.setattr(kernel, "compile_module", compile_roughly)
    for name, (suite, step) in itertools.product(operator_cases.names()[part::4], NATIVE_STEPS):
        cases = [] if (suite, name) in KNOWN_MISSES else operator_cases.cases(name, suite)
        for case in cases[::step]:
            function = minijit.CompilationUnit(case.source, backend="native").f
            operators = [node.operator for node in function.graph.walk() if node.operator]
            if any(map(has_rule, operators)):
                check(case, function, SUITES[suite].noncontiguous)
    assert len(compiled) > 100


@pytest.mark.parametrize("name", operator_cases.names_with_refusals())
def test_invalid_arguments_are_refused(name, request):
    expect_miss(request, "errors", name)
    cases, accepted = operator_cases.refusals(name), []
    if not cases:
        pytest.skip("no invalid sample can be written as a script")
    for case in cases:
        with contextlib.suppress(minijit.Error):
            minijit.CompilationUnit(case.source).f(*fresh(case.inputs, noncontiguous=False))
            accepted.append(f"{case.source}{case.label}")
    assert not accepted, "\n".join(accepted)


def test_outside_a_script():
    checked = 0
    for name in operator_cases.names():
        if ("common", name) in KNOWN_MISSES:
            continue
        for case in operator_cases.cases(name, "common"):
            # Outside a script, methods and Python's operators are numpy's.
            if "return torch." in case.source:
                scope = {"torch": minijit.torch}
                exec(case.source, scope)
                # A list of tensors in a script is a tuple outside one.
                wrap = list if type(case.result) is list else lambda result: result
                check(case, lambda *arrays, f=scope["f"], wrap=wrap: wrap(f(*arrays)))
                checked += 1
    assert checked > 1000
