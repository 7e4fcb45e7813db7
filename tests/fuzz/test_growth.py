"""A process that runs for long does not grow."""

import gc
import sys

import numpy as np
import pytest

import minijit
from tests.support.scripts import compiled

X = np.ones(5000)


def held():
    """Blocks of Python's memory, and the references that machine code could forget to drop."""
    gc.collect()
    return np.array([sys.getallocatedblocks(), sys.getrefcount(X), sys.getrefcount(X.dtype)])


def test_calls_of_many_shapes_leave_nothing_behind(backend, fuzz_rounds):
    f = compiled("def f(x, ns: List[int]):\n    return x * 2 + 1, x[ns[0]], [n + 1 for n in ns]")

    def held_after(calls):
        for size in range(calls):
            f(X[: size % 5000 + 1], [0, size])
            if size % 50 == 0:
                with pytest.raises(minijit.ExecutionError):
                    f(X, [5000])
        return held()

    before = held_after(100)
    growth = held_after(10_000 * fuzz_rounds) - before
    assert growth.max() < 100 and growth[1:].min() > -100


def test_compiled_functions_leave_nothing_behind(backend, fuzz_rounds):
    def held_after(numbers):
        for number in numbers:
            assert compiled(f"def f(x):\n    return x.relu() * {number} + x")(X)[0] == number + 1
        return held()

    before = held_after(range(2, 12))
    # Python's own caches take some hundreds of blocks to fill; so would each function that stayed.
    assert (held_after(range(-20 * fuzz_rounds, 0)) - before).max() < 2000
