"""When the default backend compiles, and for what."""

import itertools

import numpy as np
import pytest

import minijit
from minijit.tiers import executor, osr, versions
from tests.support.compare import assert_same
from tests.support.scripts import compiled, kinds_in

SCALE = "def f(x):\n    return x * 2 + 1"
X = np.ones(4, np.float32)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A millisecond passes between any two readings."""
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    for module in (executor, osr):
        monkeypatch.setattr(module, "perf_counter", itertools.count(0, 0.001).__next__)


@pytest.fixture
def compilations(monkeypatch):
    """The names of the functions that have been compiled, once for each version."""
    names, specialise = [], executor.Executor._specialise

    def record(self, *arguments):
        names.append(self.function.name)
        return specialise(self, *arguments)

    monkeypatch.setattr(executor.Executor, "_specialise", record)
    return names


def test_a_function_is_compiled_once_it_has_been_called_often(compilations):
    f = compiled(SCALE)
    f(X)
    assert not compilations
    for _ in range(100):
        assert_same(f(X), X * 3)
    assert compilations == ["f"]


def test_a_long_loop_is_compiled_while_it_runs(compilations):
    f = compiled("""
        def f(n: int):
            total, seen = 0, [0]
            for i in range(3, n):
                total += i
                seen.append(i)
            return total, len(seen)
    """)
    assert f(5) == (7, 3) and not compilations
    assert f(10_000) == (sum(range(3, 10_000)), 9998) and compilations == ["loop"]


def test_a_long_recursion_is_compiled_while_it_runs(compilations):
    f = compiled("def f(n: int) -> int:\n    return n if n < 2 else f(n - 1) + f(n - 2)")
    assert f(12) == 144 and compilations == ["f"]


def test_a_call_on_much_data_is_compiled_at_once(compilations):
    f = compiled("def f(x):\n" + "    x = x * 0.5 + 1\n" * 30 + "    return x")
    assert f(np.ones(10_000_000, np.float32))[0] == 2 and compilations == ["f"]


@pytest.mark.parametrize("name", ["numpy", "native"])
def test_dtypes_and_ranks_are_specialised_but_sizes_are_not(compilations, name):
    f = compiled(SCALE, name)
    for size in range(5):
        f(np.ones(size))
    assert len(compilations) == 1
    assert f(X).dtype == np.float32 and f(np.ones((2, 2))).shape == (2, 2)
    assert len(compilations) == 3


def test_versions_are_bounded(compilations):
    f = compiled(SCALE, "numpy")
    for rank, dtype in itertools.product(range(10), "bhilfd"):
        assert_same(f(np.ones([1] * rank, dtype)), np.full([1] * rank, 3, dtype))
    assert len(compilations) < 40


def test_graph_for_shows_the_specialised_graph():
    f = compiled("def f(x):\n    return x.t() if x.dim() == 2 else -x", "numpy")
    assert kinds_in(f.graph_for(X)) == ["aten::neg"]
    assert kinds_in(f.graph_for(X[None])) == ["aten::t"]


def test_an_unknown_backend_is_refused(monkeypatch):
    monkeypatch.setenv("MINIJIT_BACKEND", "cuda")
    with pytest.raises(minijit.CompileError, match="no backend `cuda`"):
        compiled(SCALE)


@pytest.mark.parametrize("backend", [None, "numpy", "native"])
def test_a_recursion_inside_a_try_is_compiled_and_keeps_its_errors(backend, compilations):
    source = """
        def down(x, n: int) -> int:
            unused = x[n]
            return 0 if n == -100 else down(x, n - 1)

        def f(x):
            try:
                return down(x, 0)
            except IndexError:
                return 1
    """
    f = compiled(source, backend)
    assert [f(np.ones(size)) for size in (100, 99) * 20] == [0, 1] * 20
    assert "down" in compilations


MEANS = "".join(f"        x = x - x.mean(-1, keepdim=True) * 0.{n}\n" for n in range(70))


@pytest.fixture
def without_lowering(monkeypatch):
    """What is tested is when machine code is asked for, which for these takes seconds to make."""
    monkeypatch.setattr(versions.native, "lower", lambda graph, report: None)


def test_a_large_function_runs_on_numpy_until_it_is_worth_more(compilations, without_lowering):
    f, x = compiled(f"def f(x):\n    if True:\n{MEANS}    return x"), np.eye(2)
    first = f(x)
    for _ in range(100):
        assert_same(f(x), first)
    (draft,) = f._executor.compiled.drafts.values()
    assert draft.steps and not compilations
    for _ in range(1000):
        f(x)
    assert compilations == ["f"]
    f(np.eye(2, dtype=np.float32))  # another dtype has to earn its own
    assert compilations == ["f"]


def test_a_large_loop_waits_for_longer(compilations, without_lowering):
    source = f"def f(x, n: int):\n    for _ in range(n):\n{MEANS}    return x"
    compiled(source)(np.eye(2), 250)
    assert not compilations
    compiled(source)(np.eye(2), 2500)
    assert compilations == ["loop"]


def test_a_large_function_needs_more_data_to_be_compiled_at_once(compilations):
    f = compiled(f"def f(x):\n    if x.size(0) < 0:\n{MEANS}    return x")
    f(np.ones(1_000_000, np.float32))
    assert not compilations
