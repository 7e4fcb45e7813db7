"""A kernel that declines touches only what the program does, and leaves little to numpy."""

import contextlib
import ctypes
import mmap
import os
import sys
import tracemalloc

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from minijit.backends.native.loops import stretches
from minijit.backends.native.loops.lowering import journal
from tests.native.comparing import Program, integers, normal

TALLY = """
    def f(counts, where):
        for i in range(where.size(0)):
            counts[int(where[i])] += 1
"""


def ending_in(last, count, high):
    return np.append(integers(high, count - 1), last)


def kernel_of(program, *arguments):
    """A function that calls the program's only kernel, which takes the same arguments."""
    (group,) = (n for n in program.native.graph_for(*arguments).nodes if "_kernel" in n.attributes)
    return group.attributes["_kernel"]


# Each writes to `x`, and then fails if `where` ends in a bad index.
WRITES = {
    "elements": "x[i % 7, i % 40] += 1",
    "rows": "x[i % 7] += 1",
    "parts of rows": "x[i % 7, i % 20 : i % 20 + 19] += 1",
    "short": "x[i % 6 : i % 6 + 2, 4:8:2] += 1",
    "columns": "x[:, i % 40] += 1",
    "blocks": "x[1:4, 2:30:3] += 1",
    "all": "x += 1",
    "masked": "x[x % 3 == i % 3] = i % 5",
    "filled": "x[i % 7].masked_fill_(x[0] > i % 50, i % 9)",
    "either": "(x if i % 3 else own)[i % 7, 3:] += 1",
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_late_failure_leaves_no_trace(write):
    program = Program(f"""
        def f(x, where):
            own = torch.zeros_like(x)
            for i in range(where.size(0)):
                {write}
                own[int(where[i])] += 1
            return own
    """)
    dtype = np.int16 if "columns" in write or "filled" in write else np.float32
    for view in (lambda a: a[:, :40].copy(), lambda a: a[::-1, ::2]):

        def table(view=view):
            return view(integers(50, 7, 80, dtype=dtype))

        program.is_native(lambda: (table(), integers(7, 30)))
        for count in (2, 9, 200):  # which end in the log, and in the shadow
            x, where = table(), ending_in(7, count, 7)
            assert kernel_of(program, x, where)(x, where) is NotImplemented
            assert (x == table()).all()
            assert program.agrees(lambda where=where: (table(), where))


@pytest.mark.parametrize("second", [lambda a: a[3:], lambda a: a[::-2], lambda a: a.view(np.int32)])
def test_overlapping_arguments_are_restored_in_order(second):
    program = Program("""
        def f(a, b, where):
            for i in range(where.size(0)):
                a[i % 20] += 1
                b[int(where[i])] += 3
    """)
    a, where = np.arange(40), ending_in(500, 300, 20)
    assert kernel_of(program, a, second(a), where)(a, second(a), where) is NotImplemented
    assert (a == np.arange(40)).all()


@contextlib.contextmanager
def guarded_rows(protection):
    """Three rows of a page each. To touch the middle one in a forbidden way ends the process."""
    memory = mmap.mmap(-1, 3 * mmap.PAGESIZE)
    rows = np.frombuffer(memory, np.float32).reshape(3, -1)
    protect, middle = ctypes.CDLL(None).mprotect, ctypes.c_void_p(rows[1].ctypes.data)
    assert protect(middle, ctypes.c_size_t(mmap.PAGESIZE), protection) == 0
    yield rows


def survives(work):
    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and protects pages")


@needs_linux
@pytest.mark.parametrize("last", [-1, 9999])
def test_memory_that_the_program_leaves_alone_is_not_read(last):
    def work():
        with guarded_rows(0) as rows, contextlib.suppress(IndexError):
            where = ending_in(last, 3000, 1000)
            Program(TALLY).native(rows.reshape(-1), where)
        assert rows[0].sum() == 2999 and rows[2].sum() == (last == -1)

    assert survives(work)


@needs_linux
@pytest.mark.parametrize("write", ["x[mask] = 2.0", "x.masked_fill_(mask, 2.0)"])
@pytest.mark.parametrize("step", [1, 2])
def test_a_masked_write_stores_only_what_it_selects(write, step):
    program = Program(f"""
        def f(x, flags, where):
            for i in range(where.size(0)):
                mask = flags > 0
                {write}
                x[0, int(where[i])] = 1.0
    """)

    def work():
        with guarded_rows(mmap.PROT_READ) as rows:
            x = rows[:, 3::step]
            flags = np.broadcast_to(np.float32([[1], [0], [1]]), x.shape).copy()
            program.native(x, flags, np.array([0, 1, -1]))
        assert x.sum(1).tolist() == [2 * x.shape[1] - 1, 0, 2 * x.shape[1]]

    assert survives(work)


@pytest.fixture
def turns_on_numpy(monkeypatch):
    """Loops hand over after one turn. This lists how many turns each then ran on numpy."""
    monkeypatch.setattr(stretches, "PATIENCE", 0)
    slowly, turns = stretches._StretchedLoop._slowly, []

    def counted(loop, most, state, passed, seconds):
        turns.append(1)
        return slowly(loop, most, state, passed, 0)

    monkeypatch.setattr(stretches._StretchedLoop, "_slowly", counted)
    return turns


LOOPS = {
    "writing": "for i in range(n): x[int(where[i])] += 1",
    "carrying": "for i in range(n): total, y = total + i, y * 0.5 + x[int(where[i])]",
    "while": "while total < n: y, total = y + x[int(where[total])], total + 1",
    "nested": "for i in range(n // 50):\n for j in range(50): x[int(where[i * 50 + j])] += j",
    "in a branch": "if n > 3:\n for i in range(n): x[int(where[i])] -= 1",
    "returning": "for i in range(n):\n if x[int(where[i])] > 99: return y * i, i, seen",
    "listing": "for i in range(n):\n seen.append(i)\n x[seen[i // 2] % 9] += x[int(where[i])] / 99",
    "counting": "d = {-1: 0.5}\nfor i in range(n): d[i % 70] = d.get(i % 70, 0.0) + 1; "
    "x[int(where[i])] += d[i % 70] + len(d)\nseen = list(d.keys())",
    "raising": "for i in range(n):\n x[0] += 1\n assert where[i] < 9, 'bad at {}'.format(i)",
    "second": "for i in range(n): x[i % 9] += 1\nfor i in range(n): x[int(where[i])] += 1",
}


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_numpy_runs_only_the_turns_around_a_late_error(loop, turns_on_numpy):
    lines = ["n, total, y, seen = where.size(0), 0, x.clone(), [0]", *loop.splitlines()]
    body = "".join(f"    {line}\n" for line in (*lines, "return y, total, seen"))
    program = Program(f"def f(x, where):\n{body}")
    program.is_native(lambda: (normal(9), integers(9, 100)))
    assert program.agrees(lambda: (normal(9), ending_in(9, 500, 9)))
    assert 0 < len(turns_on_numpy) < 12


def test_a_loop_goes_on_after_a_turn_that_only_numpy_can_do(turns_on_numpy):
    program = Program("""
        def f(x, sizes: List[int]):
            kept, counts, latest = [0.0], {0: 0}, {0: 0}
            for i in range(len(sizes)):
                x[:3] += x[3 : 3 + sizes[i]]
                kept.append(float(x[0]))
                counts[i * i % 97] = counts.get(i * i % 97, 0) + 1
                latest = {i: len(latest)} if i % 7 == 0 else latest
                latest[-i] = i
                if i == 390:
                    return x * 2, kept, counts, latest
            return x, kept, counts, latest
    """)
    sizes = [1 if i % 150 == 100 else 3 for i in range(400)]  # a 1 broadcasts
    assert program.agrees(lambda: (normal(9), sizes)) is None
    assert 3 <= len(turns_on_numpy) < 12


def test_the_journal_of_a_large_argument_is_bounded(monkeypatch, turns_on_numpy):
    monkeypatch.setattr(journal, "LONGEST_LOG", 100_000)
    monkeypatch.setattr(journal, "LARGEST_SHADOW", 100_000)
    program, where = Program(TALLY), integers(1 << 20, 100_000)
    counts = np.zeros(1 << 20, np.float32)
    program.native(counts, where)
    tracemalloc.start()
    program.native(counts, where)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300_000 and 0 < len(turns_on_numpy) < 6
    assert (counts == 2 * np.bincount(where, minlength=1 << 20)).all()
