"""Objects, rare branches, recursion, float16 and complex numbers, in native loops."""

import math

import numpy as np
import pytest

pytest.importorskip("llvmlite")

import minijit
from minijit import Tensor
from minijit.backends.native.loops import stretches
from tests.native.comparing import Program, normal, of_expressions

BODY = """
    class Body:
        def __init__(self, x: float, v: float):
            self.x = x
            self.v = v

        def step(self, dt: float):
            self.v -= self.x * dt
            if self.v < 0:
                self.x += self.v * dt
"""


def loops_in_groups(function, *arguments):
    groups = minijit.explain(function, *arguments).fused
    return sum(n.kind == "prim::Loop" for g in groups for n in g.attributes["Subgraph"].walk())


@pytest.mark.parametrize(
    "lines",
    [
        "b = Body(1.0, 0.0)\n    for _ in range(n): b.step(0.1)\n    return b.x, b.v",
        "b = Body(1.0, 0.0)\n    for _ in range(n): b = Body(b.v + 1, b.x / 2)\n    return b.x",
        "bs = [Body(i / 2, 0.0) for i in range(n)]\n    bs.append(bs[1])\n"
        "    for b in bs: b.step(0.1)\n    return [b.x for b in bs]",
        "d = {'a': 1, 'b': 0}\n    for _ in range(n): d['b'] += d['a']\n    return d['b']",
    ],
)
def test_objects_that_a_function_keeps_to_itself_are_native(lines):
    source = "\n".join(line[4:] for line in BODY.splitlines())
    Program(f"{source}\ndef f(n: int):\n    {lines}").is_native(lambda: (5,))


@minijit.script
class Average:
    def __init__(self, like: Tensor, turns: int):
        for turn in range(turns):
            self.count = turn
        self.mean = like * 0


def averaged(average: Average, rows: Tensor, picks: list[int]) -> tuple[int, Tensor]:
    try:
        for i in range(len(picks)):
            row = rows[picks[i]]
            average.count += 1
            average.mean = average.mean + (row - average.mean) / average.count
    except IndexError:
        pass
    return average.count, average.mean


def with_average(rows: Tensor, picks: list[int], turns: int) -> tuple[int, Tensor]:
    return averaged(Average(rows[0], turns), rows, picks)


@pytest.mark.parametrize("picks", [[0, 1, 2, 1], [0, 1] * 40 + [7, 0]])
def test_the_fields_of_an_object_from_outside_are_right_after_an_error(picks, monkeypatch):
    monkeypatch.setattr(stretches, "PATIENCE", 0)
    rows, native = normal(3, 5), minijit.script(averaged, backend="native")
    count, mean = native(Average(rows[0], 1), rows, picks)
    want = picks[: [*picks, 7].index(7)]
    assert count == len(want)
    np.testing.assert_allclose(mean, rows[want].mean(0), atol=1e-5)


def test_a_loop_over_the_fields_of_an_argument_is_compiled():
    def advance(average: Average, n: int) -> int:
        for i in range(n):
            average.count += i
        return average.count

    native, given = minijit.script(advance, backend="native"), Average(normal(2), 1)
    assert (native(given, 100), given.count) == (4950, 4950)
    assert loops_in_groups(native, given, 100) == 1


def count_down(average: Average, n: int) -> int:
    average.count += n
    return 0 if n == 0 else count_down(average, n - 1)


def test_a_field_is_read_after_the_call_that_sets_it():
    def total(average: Average) -> int:
        count_down(average, 4)
        return average.count

    assert minijit.script(total, backend="native")(Average(normal(2), 1)) == 10


def test_a_field_that_was_never_set_is_still_an_error():
    with pytest.raises(minijit.ExecutionError, match="`count` has not been set"):
        minijit.script(with_average, backend="native")(normal(3, 5), [0], 0)


def test_a_loop_leaves_native_code_only_to_print(capsys):
    program = Program("""
        def f(x, n: int):
            total = 0
            for i in range(n):
                for j in range(3):
                    y = x + j
                    if i * j == 8:
                        print(i, j, float(y[0]))
                        x[1] = 7
                    total += j
                    x += y
                    x /= 4
                if i % 4 == 0:
                    print("turn", i)
            return total
    """)
    assert program.agrees(lambda: (np.ones(3), 9)) is None
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 10 and lines[:5] == lines[5:] and not program.declines
    graph = minijit.explain(program.native, np.ones(3), 9).graph
    assert not any(node.kind == "prim::Loop" for node in graph.nodes)


QUEENS = """
    def place(row: int, taken: List[int], n: int, board: Tensor) -> int:
        if row == n:
            return 1
        found = 0
        for column in range(n):
            if all([c != column and abs(c - column) != row - r for r, c in enumerate(taken)]):
                board[row, column] += 1
                found += place(row + 1, taken + [column], n, board)
        return found

    def f(n: int, board):
        return place(0, torch.jit.annotate(List[int], []), n, board)
"""


def test_recursion_is_native_and_its_writes_are_undone():
    program = Program(QUEENS)
    assert program.agrees(lambda: (6, np.zeros((6, 6)))) is None
    assert program.native(8, np.zeros((8, 8))) == 92 and not program.declines
    assert loops_in_groups(program.native, 6, np.zeros((6, 6)))
    assert program.agrees(lambda: (6, np.zeros((5, 6)))) is not None
    assert program.agrees(lambda: (5, np.zeros((5, 5)))) is None


def test_a_parameter_that_is_only_passed_on_outlasts_an_earlier_call():
    program = Program("""
        def f(low: int, high: int) -> int:
            if high - low < 2:
                return low * low
            middle = (low + high) // 2
            return f(low, middle) * 3 + f(middle, high)
    """)
    assert program.agrees(lambda: (0, 37)) is None and not program.declines


def test_endless_recursion_is_an_error():
    program = Program("def f(n: int) -> int:\n    return 0 if n == 0 else f(n - 1) + n")
    assert program.native(900) == 900 * 901 // 2
    with pytest.raises(minijit.ExecutionError, match="nested more than"):
        program.native(-1)


def test_each_float16_operator_rounds_as_the_interpreter_does():
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    lines = """
        x * 0.1 + y, x / y - 1, (x > 0.1) & (y < x), x // 0.3, x % y, x.clamp(0.1, 0.7) * y
        torch.div(x, y, rounding_mode="trunc"), (x.double() * 1.00048828125001).half(), x.sqrt()
    """
    of_expressions("x, y", lines).is_native(lambda: (every, np.roll(every, 777)), tolerance=0)


def test_float16_is_summed_in_float32():
    program = of_expressions("x", "x.mean(1), x.var(0), x.softmax(1), x @ (x / 9e3).t(), x.sum()")
    program.is_native(lambda: (normal(3, 4000, dtype=np.float16) + 30,), tolerance=2e-3)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_tensors_have_the_limits_of_the_interpreter(dtype):
    most, least = np.finfo(dtype).max, np.finfo(dtype).tiny
    parts = [0.0, -0.0, 1.5, -2.0, most / 4, -least, math.inf, -math.inf, math.nan]
    z = np.array([complex(a, b) for a in parts for b in parts], dtype)
    lines = "z.abs(), z.angle(), z.sqrt(), z.conj() - 1, z / (2 + 1j), z.isnan(), z.isfinite()"
    lines += "\nz.log()"
    of_expressions("z", lines).is_native(lambda: (z,))
    tame = z[np.abs(z.imag) != most / 4]
    of_expressions("z", "(-z).exp()").is_native(lambda: (tame,))
    lines = """
        z.sin(), z.cos(), z.tanh(), z**5, z**-1.5, 2**z
        z.norm(), torch.linalg.norm(z, 1), z.outer(z)
    """
    program = of_expressions("z", lines)
    program.is_native(lambda: ((normal(99) * 9 + 1j * normal(99, seed=1)).astype(dtype),))
    program.agrees(lambda: (z,))


@pytest.mark.parametrize("exponents", [[0, 1, 5, 40, 63], [2, 3, -1, 2, 1], [64, 0, 0, 0, 0]])
def test_integers_are_raised_to_the_powers_in_a_tensor(exponents):
    program = of_expressions("x, n", "x**n + 1")
    assert program.agrees(lambda: (np.array([0, -7, 3, 3, -1]), np.array(exponents))) is None
    assert bool(program.declines) == (not 0 <= min(exponents) <= max(exponents) < 64)


def test_the_parts_of_a_complex_tensor_are_views():
    program = Program("""
        def f(x):
            z = torch.view_as_complex(x * 2) * torch.polar(x[..., 0], x[..., 1])
            real = z.real
            z += 1j
            z.imag.mul_(real)
            return z, real, torch.view_as_real(z)[1:], z.t() @ z
    """)
    program.is_native(lambda: (normal(5, 19, 2),), tolerance=1e-4)


def test_complex_numbers_are_native():
    program = Program("""
        def f(c: complex, n: int):
            z = 0j
            for _ in range(n):
                z = z * z + c / (abs(z) + 1) - complex(z.imag, n) / 64
            return z, z == c
    """)
    program.is_native(lambda: (0.1 + 0.2j, 9))
    endless = complex(math.inf, 1), 2
    assert repr(program.native(*endless)) == repr(program.reference(*endless))


@pytest.mark.parametrize("index", ["i", "i + 1", "i - 1", "2 * i", "n - i", "i * i"])
def test_an_index_is_checked_for_all_turns_at_once(index):
    program = Program(f"""
        def f(x, n: int):
            for j in range(x.size(0)):
                for i in range(j, n):
                    x[j, {index}] += i
    """)
    for n in (0, 3, 5, 6):
        program.agrees(lambda n=n: (normal(3, 5), n))
