"""Whole loops over numbers, lists and single elements."""

import _thread
import itertools
import math
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import minijit
from tests.native.comparing import Program, integers, normal

INTS = [0, 1, -1, 2, 7, -7, 63, 64, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.0, -1.5, 2.5, 1e-320, 1e18, 1e300, math.inf, -math.inf, math.nan]


def in_a_loop(kind, result, expressions):
    """Gives each expression's value for each pair."""
    return Program(f"""
        def f(pairs: List[Tuple[{kind}, {kind}]]):
            results: List[{result}] = []
            for a, b in pairs:
                results += [{expressions}]
            return results
    """)


def test_ints_wrap_and_round_as_in_the_interpreter():
    program = in_a_loop(
        "int",
        "int",
        "a + b, a * b - a, -a, abs(a), a // (b | 1), a % (b | 1), a // 4, a % 8, min(a, b), "
        "a << (b & 127), a >> (b & 127), a ^ b, int(a < b), math.gcd(a % 999, b % 999), "
        "len(range(a % 99, b % 99, -3))",
    )
    program.is_native(lambda: (list(itertools.product(INTS, INTS)),))


def test_floats_give_inf_and_nan_as_in_the_interpreter():
    program = in_a_loop(
        "float",
        "float",
        "a + b, a * b, a / b, a // b, a % b, a**2, a**0.5, min(a, b), max(a, b), round(a), "
        "a ** (abs(b) if a == 0 else b), "
        "math.sqrt(a), math.exp(a), math.log(a), math.sin(a), math.atan2(a, b), math.fmod(a, b), "
        "math.hypot(a, b), math.acos(a), float(a <= b), float(a != b), float(math.isinf(a))",
    )
    program.is_native(lambda: (list(itertools.product(FLOATS, FLOATS)),), tolerance=1e-15)


@pytest.mark.parametrize(
    ("kind", "expression", "pair", "error"),
    [
        ("int", "a // b", (1, 0), ZeroDivisionError),
        ("int", "a >> b", (1, -1), ValueError),
        ("int", "[1, 2][a]", (-3, 0), IndexError),
        ("float", "int(a)", (math.inf, 0.0), OverflowError),
    ],
)
def test_errors_are_those_of_python(kind, expression, pair, error):
    raised, _ = in_a_loop(kind, "int", expression).agrees(lambda: ([pair],))
    assert issubclass(raised, error)


def test_early_exits_calls_and_optionals():
    program = Program("""
        def find(items: List[int], wanted: int) -> Optional[int]:
            for at, item in enumerate(items):
                if item < 0:
                    continue
                if item > 90:
                    break
                if item == wanted:
                    return at
            return None

        def f(items: List[int], limit: int):
            total, last = 0, torch.jit.annotate(Optional[int], None)
            while limit > 0:
                limit -= 1
                assert limit != 50, "too far"
                last = find(items, limit)
                if last is not None:
                    total += last
            return total, last
    """)
    for items in ([5, -1, 3, 0, 99, 1], [4], []):
        program.is_native(lambda items=items: (items, 9))
    assert "too far" in program.agrees(lambda: ([1], 60))[1]


def test_list_operators():
    program = Program("""
        def f(a: List[int], n: int):
            seen: List[List[int]] = [[0] * 2] * 2
            b = [i * i % 7 for i in range(n)]
            for i in range(1, 4):
                b.insert(-i, b.pop(i))
                b.extend(a[i::2] + a[-i::-1])
                del b[0]
                b.reverse()
                seen[0][1] += b.count(1) + b.index(4) + sum(b) + max(b) + int(9 in b) + int(a == b)
                seen.append(sorted(b))
                seen[-2] = seen.pop(1) if i == 2 else seen[-2]
                a[-i] = len(b)
            b.sort(reverse=True)
            return seen, b, a, seen[0]
    """)
    program.is_native(lambda: ([3, 1, 4, 1, 5], 12))


def test_a_list_that_python_holds_too_is_kept_up_to_date(capsys):
    program = Program("""
        def f(n: int):
            rows = [[1], [2]]
            first = rows[0]
            print(n)
            for i in range(n):
                rows[i % 2].append(first[-1] + i)
            print(first)
            return rows
    """)
    program.agrees(lambda: (5,))
    assert capsys.readouterr().out == "5\n[1, 1, 3, 7]\n" * 2


def test_single_elements():
    program = Program("""
        def f(x, labels):
            sums, best = torch.zeros(4, dtype=x.dtype), x[0]
            picked: List[float] = []
            for i in range(len(x)):
                sums[labels[i]] += x[i] * 2
                if x[i] > best:
                    best = x[i]
                    picked.append(best.item())
                x[i] = float(x[i - 1]) / 2
            listed: List[float] = sums.tolist()
            return sums, best, torch.tensor(picked), listed
    """)
    program.is_native(lambda: (normal(30, dtype=float), integers(4, 30)))


RECURRENCE = """
    def f(steps, w, stop: float):
        h, before = steps[0], steps[0]
        states = []
        for x in steps:
            h, before = torch.tanh(x + h @ w) - before * 0.5, h
            states.append(h)
            if h.abs().max() > stop:
                break
        return torch.stack(states), torch.cat(states, 1), before
"""


def test_tensors_that_a_loop_carries_and_collects():
    program = Program(RECURRENCE)
    for stop in (0.0, 1.2, 99.0):
        program.is_native(lambda stop=stop: (normal(8, 2, 6), normal(6, 6), stop))


def test_nothing_leaks():
    f, steps, w = Program(RECURRENCE).native, normal(8, 2, 6), normal(6, 6)

    def run(times):
        for _ in range(times):
            f(steps, w, 99.0)
        return tracemalloc.get_traced_memory()[0], sys.getrefcount(steps)

    run(1)
    tracemalloc.start()
    try:
        (memory, references), (later_memory, later_references) = run(10), run(1000)
    finally:
        tracemalloc.stop()
    assert later_memory < memory + 4000 and later_references == references


def test_a_tensor_may_grow_in_a_loop():
    program = Program("""
        def f(x, n: int):
            for i in range(n):
                x = torch.cat([x[1:], x * i])
            return x
    """)
    program.is_native(lambda: (np.arange(5), 4))


def test_an_endless_loop_can_be_interrupted():
    spin = Program("""
        def f(n: int):
            while n != 0:
                n += 2
            return n
    """).native
    assert spin(-4) == 0
    timer = threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        spin(1)


def test_dicts_of_numbers():
    program = Program("""
        def f(keys: List[int]):
            counts, other = {7: 0.5}, {1: 1.0}
            for key in keys:
                counts[key] = counts.get(key, 0.0) + 1
                if key % 5 == 0 and -key in counts and counts.get(key + 1) is None:
                    counts, other = other, counts
            return counts, other, [k * v for k, v in counts.items()], len(other), counts[1]
    """)
    program.is_native(lambda: ([1, *INTS, *(integers(300, 900) - 150).tolist(), 1],))
    assert issubclass(program.agrees(lambda: ([],))[0], KeyError)


def test_reading_strings():
    program = Program("""
        def f(text: str):
            total = 0
            for at, letter in enumerate(text):
                if letter in "aeé" or letter == text[-1] or letter < "!":
                    total += ord(letter) * at
            return total
    """)
    for text in ("", "a café 🙂 and a 🙂"):
        program.is_native(lambda text=text: (text,))


def test_a_kernel_that_copies_more_than_it_works_retires():
    program = Program("""
        def f(items: List[int], width: int):
            names: Dict[str, int] = {}
            for start in range(50):
                total = 0
                for at in range(start, start + width):
                    total += items[at]
                names[str(total)] = start
            return names
    """)
    program.agrees(lambda: (list(range(100)), 3))
    assert not program.declines
    program.agrees(lambda: (list(range(20_000)), 3))
    assert "repay copying" in str(minijit.explain(program.native, [1], 3).notes)


def test_the_first_turn_may_change_a_shape_or_dtype():
    program = Program("""
        def f(x, start):
            for i in range(len(x)):
                start = torch.max(start, x[i]) + i
            return start
    """)
    program.is_native(lambda: (normal(4, 7), normal(1)))
    for rows in (4, 0):
        program.agrees(lambda rows=rows: (normal(rows, 7), np.array(0)))


def test_a_list_of_tensors_is_read_while_another_tensor_is_written():
    program = Program("""
        def f(items: List[Tensor]):
            total = torch.zeros_like(items[0])
            for item in items:
                total += item * item
            return total
    """)
    program.is_native(lambda: ([normal(9), normal(18)[::2], normal(9)],))
