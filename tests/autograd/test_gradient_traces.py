"""A trace must give what the tape gives, and serve the calls that it can."""

import subprocess
import sys

import numpy as np
import pytest

import minijit
from minijit.autograd.derivatives.declare import DERIVATIVES, EXPANSIONS, parameter_names
from minijit.autograd.executor import GradientExecutor
from minijit.registry import REGISTRY
from tests.support.compare import assert_same

X = np.linspace(-1, 2, 12).reshape(4, 3)
SLOPE = """
def slope(y, x):
    return torch.autograd.grad(y, x)[0]
"""


def compiled(source, backend="numpy"):
    return minijit.script(minijit.CompilationUnit(SLOPE + source).f, backend=backend)


@pytest.fixture
def taped(monkeypatch):
    """Gains an item for each call that runs on the tape."""
    calls, run = [], GradientExecutor.run_on_tape
    monkeypatch.setattr(
        GradientExecutor, "run_on_tape", lambda *given: calls.append(1) or run(*given)
    )
    return calls


CENTRED = """
def f(x, scale: float):
    x = x.detach().requires_grad_()
    count = torch.tensor([0, x.size(0)]).sum()
    return slope(((x - x.mean(0)) ** 2).sum() * scale / count, x), x.size(0) * 2
"""


def test_sizes_and_numbers_that_vary_need_one_more_trace(backend, taped):
    f = compiled(CENTRED, backend)
    for rows, scale in [(4, 1.0), (3, 2.0), (2, 0.5), (4, -3.0)]:
        x = X[:rows].copy()
        assert_same(f(x, scale), (2 * scale * (x - x.mean(0)) / rows, rows * 2))
    assert len(taped) == (4 if backend == "interpreter" else 2)


def test_a_size_that_starts_to_broadcast_fails_a_guard():
    f = compiled("def f(x, y):\n x = x.detach().requires_grad_()\n return slope((x * y).sum(), x)")
    for rows, others in [(4, 4), (3, 3), (1, 3), (2, 2), (1, 1), (1, 4), (4, 1)]:
        y = X[:others].copy()
        want = y.sum(0, keepdims=True) if rows == 1 else np.broadcast_to(y, (rows, 3))
        assert_same(f(X[:rows].copy(), y), want)


def test_each_path_gets_a_trace_and_a_failed_guard_writes_nothing(taped):
    f = compiled("""
def f(x, total, seen: dict[str, Tensor]):
    total += 1
    x = x.detach().requires_grad_()
    y = x.sin() if x.sum() > 0 else x.exp()
    return slope(y.sum(), x) + seen["x"]
""")
    total = np.zeros(2)
    for x in (X, -X, X, -X, -X):
        assert_same(f(x, total, {"x": X + 1}), (np.cos(x) if x is X else np.exp(x)) + X + 1)
    assert (total.tolist(), len(taped)) == ([5, 5], 2)


def test_arguments_that_overlap_see_each_others_writes():
    f = compiled("""
def f(a, b):
    a += 1
    x = b.detach().requires_grad_()
    return slope((x * x).sum(), x)
""")
    assert_same(f(X.copy(), X.copy()), 2 * X)
    shared = X.copy()
    assert_same(f(shared, shared[:]), 2 * (X + 1))


def test_a_mask_may_select_any_number_of_elements(taped):
    f = compiled("def f(x):\n x = x.detach().requires_grad_()\n return slope(x[x > 0].mean(), x)")
    for shift in (0, 0.5, -0.5):
        assert_same(f(X + shift), (X + shift > 0) / (X + shift > 0).sum())
    assert len(taped) == 1


def test_grad_lasts_from_call_to_call(taped):
    f = compiled("def f(w):\n w.requires_grad_()\n (w * w).sum().backward()\n return w.grad * 1")
    w = X.copy()
    for count in range(1, 5):
        assert_same(f(w), 2 * count * X)
    assert len(taped) == 2


def test_an_error_in_a_trace_is_raised_with_its_line():
    f = compiled("def f(x, i):\n x = x.detach().requires_grad_()\n return slope(x[i].sum(), x)")
    f(X, np.array([1]))
    with pytest.raises(IndexError, match=r"x\[i\]"):
        f(X, np.array([9]))


def test_a_call_that_prints_stays_on_the_tape(capsys):
    f = compiled("def f(x):\n print(len(x))\n return slope(x.requires_grad_().sum(), x)")
    for rows in (4, 3, 3):
        assert_same(f(X[:rows].copy()), np.ones((rows, 3)))
    assert capsys.readouterr().out.split() == ["4", "3", "3"]
    assert "not traced: it calls" in str(minijit.explain(f, X))


def test_a_trace_is_fused_like_any_graph():
    f = compiled(CENTRED, "native")
    f(X, 1.0)
    kinds = {node.kind for node in f.graph_for(X, 1.0).nodes}
    assert "prim::FusionGroup" in kinds and not kinds & {"aten::grad", "aten::mul"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("slope(x * 2, x)", "more than one element"),
        ("slope(x.detach().sum(), x)", "output 0 does not require a gradient"),
        ("slope(x.sum(), x.detach())", "input 0 does not require a gradient"),
        ("slope(x.sum(), x.detach().requires_grad_())", "allow_unused"),
        ("slope(x.add_(1).sum(), x)", "a leaf tensor that requires a gradient"),
        ("slope(x[0].add_(1).sum(), x)", "a view of a leaf"),
        ("slope(x.exp().add_(1).sum(), x)", "`aten::exp` needs has been modified"),
        ("slope((y := x.exp().sum()), x) + slope(y, x)", "retain_graph=True"),
        ("slope(x.long().requires_grad_().sum(), x)", "only a floating-point tensor"),
        ("slope(x.histc().sum(), x)", "`aten::histc` has no derivative"),
        ("slope((x * 1j).sgn().abs().sum(), x)", "no derivative for complex numbers"),
    ],
)
def test_errors(body, message):
    f = compiled(f"def f(x):\n x = x.detach().requires_grad_()\n return {body}")
    with pytest.raises(minijit.ExecutionError, match=message):
        f(X)


def test_derivatives_name_declared_operators_and_their_arguments():
    declared = {}
    for name in [*DERIVATIVES, *EXPANSIONS]:
        own = [each for each in REGISTRY.operators_for(name) if each.canonical == name]
        assert own, name
        declared[name] = {argument for each in own for argument in parameter_names(each)}
    for name, derivative in DERIVATIVES.items():
        assert derivative.ignores_others or declared[name] & set(derivative.formulas), name


def test_other_programs_do_not_load_it():
    script = """
import sys, numpy, minijit
source = "def f(x):\\n with torch.no_grad():\\n  return x.requires_grad_() * 2"
minijit.CompilationUnit(source).f(numpy.ones(2))
assert "minijit.autograd" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
