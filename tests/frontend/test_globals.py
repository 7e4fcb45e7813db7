"""A global is a constant: however a script reaches it, a write is refused and a read is not."""

import numpy as np
import pytest

import minijit

SHARED = """
SIZES = [1, 2]
ROWS = {"a": [1]}
SEEN = {1}

def grow(xs: List[int]):
    xs.append(3)

def same(xs: List[int]):
    return xs

def sizes():
    return SIZES

class Net:
    def __init__(self, sizes: List[int]):
        self.sizes, self.log = sizes, [0]

    def note(self):
        self.log.append(len(self.sizes))

    def widen(self):
        self.sizes[0] += 1
"""


def source(body):
    return f"{SHARED}\ndef f(n: int):\n    {body}\n"


def unit(body):
    return minijit.CompilationUnit(source(body), backend="interpreter")


@pytest.mark.parametrize(
    "body",
    [
        "grow(SIZES)",
        "grow(ROWS['a'])",
        "same(SIZES).append(n)",
        "sizes().sort()",
        "(SIZES if n else [0]).pop()",
        "(SEEN if n else {0}).add(n)",
        "[row.clear() for row in ROWS.values()]",
        "[row.clear() for _, row in ROWS.copy().items()]",
        "rows = [[0]]; rows.append(SIZES); grow(rows[n])",
        "Net(SIZES).widen()",
        "net = Net([0]); net.log = SIZES; net.note()",
        "fork(grow, SIZES)",
    ],
)
def test_a_write_is_refused(body):
    with pytest.raises(minijit.CompileError, match="a global is a constant"):
        unit(body)


@pytest.mark.parametrize(
    "body",
    [
        "return same(SIZES), sizes()",
        "xs = sizes().copy(); grow(xs); return xs",
        "xs = SIZES + [n]; grow(xs); return xs, sorted(SIZES)",
        "rows = [SIZES]; rows.append([n]); return rows",
        "pair = (SIZES, [n]); grow(pair[1]); return pair",
        "net = Net(SIZES); net.note(); return net.log, net.sizes",
        "xs = [n]; xs.extend(same(SIZES)); grow(xs); return xs",
    ],
)
def test_a_read_or_a_write_to_a_copy_is_not(body):
    scope = {"List": list}
    exec(source(body), scope)
    assert unit(body).f(5) == scope["f"](5)


RECURSIVE = """
SIZES = [1]

def ping(xs: List[int], n: int) -> None:
    if n == 0:
        xs.clear()
    else:
        pong(n)

def pong(n: int) -> None:
    ping(SIZES, n - 1)
"""


def test_a_write_is_found_in_functions_that_call_each_other():
    with pytest.raises(minijit.CompileError, match="a global is a constant"):
        minijit.CompilationUnit(RECURSIVE)
    assert minijit.CompilationUnit(RECURSIVE.replace("clear", "copy")).pong(2) is None


class Counter:
    def __init__(self):
        self.count = 0


COUNTER = Counter()
TABLE = np.ones(3, np.float32)


def test_a_global_object_is_not_changed_under_another_name():
    def count():
        held: Counter = COUNTER
        held.count += 1

    with pytest.raises(minijit.CompileError, match="a global is a constant"):
        minijit.script(count)


def test_a_write_that_reaches_a_global_array_fails_when_it_runs(backend):
    def bump(x):
        x.add_(1)

    def through_a_call():
        bump(TABLE[1:])

    with pytest.raises(minijit.ExecutionError, match=r"constant|read-only"):
        minijit.script(through_a_call)()
