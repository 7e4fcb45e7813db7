"""Operators give PyTorch's answers where the obvious numpy would not, without PyTorch at hand."""

import numpy as np
import pytest

import minijit
from minijit import torch
from tests.support.goldens import each_case
from tests.support.operator_calls import as_function, outcome


@pytest.mark.filterwarnings("error")
@each_case(__file__, "goldens/*.txt")
def test_calls(case, golden):
    def run(line):
        source, arguments = as_function(line)
        function = minijit.CompilationUnit(source, backend="interpreter").f
        return outcome(lambda: function(*arguments))

    golden(case, "\n".join(map(run, case.given.splitlines())))


def test_counts_whose_sum_overflows_are_refused():
    """PyTorch itself crashes on the first."""
    with pytest.raises(RuntimeError, match="too large"):
        torch.repeat_interleave(np.zeros(4), np.full(4, 2**62))
    with pytest.raises(RuntimeError, match="must rise"):
        torch.embedding_bag(np.zeros((2, 2)), np.arange(2), np.array([0, 2**63 - 1, -2, 0]))


@pytest.mark.parametrize("name", ["comb", "perm"])
def test_a_huge_count_is_refused_before_it_is_worked_out(name):
    unit = minijit.CompilationUnit(f"def f(n: int, k: int):\n    return math.{name}(n, k)")
    assert (unit.f(10**18, 1), unit.f(100, 101)) == (10**18, 0)
    with pytest.raises(OverflowError):
        unit.f(10**18, 10**17)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_a_column_is_negated_in_place(dtype, backend):
    unit = minijit.CompilationUnit("def f(x):\n    x[:, 0].neg_()")
    for width in (3, 4, 8):
        x = np.arange(9 * width, dtype=dtype).reshape(9, width)
        want = x * ([-1] + [1] * (width - 1))
        unit.f(x)
        assert x.tolist() == want.tolist()


@pytest.mark.parametrize(("name", "dtype"), [("nan_to_num", "f"), ("ceil", "i"), ("sign", "?")])
def test_an_expanded_dimension_keeps_its_place_in_a_result(name, dtype):
    expanded = np.broadcast_to(np.ones((2, 3), dtype), (4, 2, 3))
    assert getattr(torch, name)(expanded).flags.c_contiguous
