"""Printed source compiles again to the same behaviour, from `.code` and from an archive."""

import copy
import io

import numpy as np
import pytest

import minijit
from tests.support.compare import assert_same
from tests.support.printable import BEYOND_PYTORCH, PORTABLE

PROGRAMS = PORTABLE | BEYOND_PYTORCH
TABLE = np.arange(12, dtype=np.float64).reshape(3, 4) / 7
COLUMNS = np.asfortranarray(TABLE)
MASK = np.array([True, False, True])


@pytest.mark.parametrize("name", PROGRAMS)
def test_printed_source_behaves_the_same(name):
    source, arguments = PROGRAMS[name]
    function = minijit.CompilationUnit(source).f
    twins = [minijit.CompilationUnit(function.code).f]
    if name in PORTABLE:
        stream = io.BytesIO()
        function.save(stream)
        twins.append(minijit.load(io.BytesIO(stream.getvalue())))
    want = function(*copy.deepcopy(arguments))
    for twin in twins:
        assert_same(twin(*copy.deepcopy(arguments)), want, tolerance=1e-15)


def test_code_is_readable():
    source = """
def f(x, steps: int = 3):
    for _ in range(steps):
        if x.sum() > 1:
            x = torch.tanh(x) * 0.5
    return x.to(torch.float64)
"""
    code = """\
def f(x: Tensor, steps: int = 3) -> Tensor:
    for _ in range(steps):
        if bool(torch.gt(torch.sum(x), 1)):
            x = torch.mul(torch.tanh(x), 0.5)
    return torch.to(x, torch.float64)
"""
    assert minijit.CompilationUnit(source).f.code == code


def test_code_carries_its_arrays():
    @minijit.script
    def rows(scale: float):
        return TABLE[MASK] * scale

    assert_same(minijit.CompilationUnit(rows.code).rows(2.0), rows(2.0), tolerance=0)


def test_code_keeps_the_layout_of_its_arrays():
    @minijit.script
    def flat():
        return COLUMNS.t().view(-1)

    assert_same(minijit.CompilationUnit(flat.code).flat(), flat(), tolerance=0)


def test_parameters_keep_their_names():
    function = minijit.CompilationUnit("def f(number: int, range: int): return number - range").f
    stream = io.BytesIO()
    function.save(stream)
    for twin in (
        minijit.CompilationUnit(function.code).f,
        minijit.load(io.BytesIO(stream.getvalue())),
    ):
        assert twin(range=1, number=5) == 4
