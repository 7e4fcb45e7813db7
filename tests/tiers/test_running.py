"""What every backend must keep: errors with their stack, limits, and the user's text as text."""

import pickle

import numpy as np
import pytest

import minijit
from minijit.values import INT_MIN
from tests.support.scripts import compiled, kinds_in

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_an_error_shows_the_scripts_stack(backend):
    f = compiled("""
        def element(x, i: int):
            return float(x[i])

        def f(x, indices: List[int]):
            total = 0.0
            for i in indices:
                total += element(x, i)
            return total
    """)
    assert f(X[0], [1, -1]) == 4.0
    for index in (4, -5, 2**62):
        with pytest.raises(IndexError) as caught:
            f(X[0], [0, index])
        lines = [span.line_text.strip() for span in caught.value.stack]
        assert lines == ["return float(x[i])", "total += element(x, i)"]
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_shapes_are_checked_in_every_call(backend):
    f = compiled("def f(a, b):\n    return a * b + a")
    f(X, X)
    with pytest.raises(RuntimeError, match="mul"):
        f(X, X[:, :3].copy())


def test_what_was_written_before_an_error_stays_written_once(backend):
    f = compiled("def f(x, n: int):\n    for i in range(n):\n        x[i] += 1")
    x = np.zeros(3)
    with pytest.raises(IndexError):
        f(x, 5)
    assert x.tolist() == [1, 1, 1]


def test_integer_edges(backend):
    f = compiled("""
        def f(a: int, b: int):
            s = 0
            for i in range(3):
                s += a // b + a % b
            return s
    """)
    assert (f(7, -2), f(INT_MIN, -1)) == (-15, INT_MIN)
    with pytest.raises(ZeroDivisionError):
        f(1, 0)


def test_a_try_sees_the_error_of_an_unused_result_in_a_callee(backend):
    f = compiled("""
        def probe(n: int, depth: int) -> None:
            1 // n
            if depth > 0:
                probe(n - 1, depth - 1)

        def f(n: int):
            try:
                probe(n, 2)
            except ZeroDivisionError:
                return False
            return True
    """)
    assert [f(n) for n in range(4)] == [False, False, False, True]


def test_recursion_is_deep_but_bounded(backend):
    f = compiled("def f(n: int) -> int:\n    return 0 if n == 0 else f(n - 1) + 1")
    assert f(900) == 900
    with pytest.raises(minijit.ExecutionError, match="nested more than"):
        f(-1)


def test_blocks_nest_deeper_than_pythons(backend):
    loops = "".join(f"{'    ' * depth}for i{depth} in range(n):\n" for depth in range(1, 26))
    f = compiled(f"def f(n: int):\n    s = ''\n{loops}{'    ' * 26}s += 'a'\n    return s")
    assert f(1) == "a"


@pytest.mark.parametrize("text", ["'''\"\"\"\\\n{x}%s", "'); print(1) #", "\x00\u2028é"])
def test_text_in_a_program_stays_text(backend, text):
    f = compiled(f"def f(np: int, located: int):\n    return {text!r}, np + located")
    assert f(1, 2) == (text, 3)


def test_a_dead_buffer_is_reused_but_a_live_one_is_not():
    f = compiled(
        """
        def f(x):
            y = x + 1
            view = y[0]
            return torch.tanh(torch.exp(y * 2)), view
        """,
        "numpy",
    )
    assert minijit.explain(f, X).python.count("out=") == 2
    assert f(X)[1].tolist() == [1, 2, 3, 4]


def test_an_element_is_a_view_however_it_is_computed_with(backend):
    f = compiled("""
        def f(x):
            first = x[0]
            x[0] = x[1] * 2.0
            least = torch.minimum(first, x[1])
            x[1] = -first
            return least, float(torch.maximum(x[2], x[1]))
    """)
    x = np.array([0, 3, np.nan], np.float32)
    least, most = f(x)
    assert (type(least), least, x[0], x[1]) == (np.ndarray, 3, 6, -6) and np.isnan(most)
    x.flags.writeable = False
    with pytest.raises(minijit.ExecutionError, match="read-only"):
        f(x)


def test_inlining_leaves_only_calls_that_recurse():
    f = compiled("""
        def down(n: int) -> int:
            return n if n <= 0 else down(n - 2)

        def twice(n: int):
            return 2 * n

        def f(n: int):
            return twice(twice(down(n)))
    """)
    assert kinds_in(f.graph).count("prim::CallFunction") == 3
    assert kinds_in(f.inlined_graph).count("prim::CallFunction") == 1
    assert f(5) == -4


def test_a_dimension_is_not_cut_to_32_bits(backend):
    for dim in ("2**32 + 1", "n"):
        f = compiled(f"def f(x, n: int):\n    return x.permute(int({dim}), 0)")
        with pytest.raises(IndexError):
            f(X, 2**32 + 1)
