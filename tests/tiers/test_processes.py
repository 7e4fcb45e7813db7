"""Compiled functions in threads, in other processes, and in a process that runs for long."""

import copy
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import minijit
from tests.support.compare import assert_same
from tests.support.scripts import compiled

POLYNOMIAL = "def f(x):\n    return torch.tanh(x) * x + 1.0"
BIG = np.ones(1 << 19, np.float32)


def polynomial(x):
    return np.tanh(x) * x + 1


def test_threads_share_one_function(backend):
    f = compiled(POLYNOMIAL)
    arrays = [np.full(n, n % 5 + 1, t) for n in (3, 1000, 200_000) for t in "fd"] * 8
    with ThreadPoolExecutor(6) as pool:
        for array, result in zip(arrays, pool.map(f, arrays)):
            assert_same(result[[0, -1]], polynomial(array[:2]))


def test_a_function_that_has_run_can_be_copied_and_pickled(backend):
    f = compiled(POLYNOMIAL)
    want = f(BIG[:3])
    for twin in (copy.deepcopy(f), pickle.loads(pickle.dumps(f))):
        assert_same(twin(BIG[:3]), want)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_a_function_runs_in_another_process(method):
    f = compiled(POLYNOMIAL, "native")
    want = f(BIG)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert_same(pool.submit(f, BIG).result(60), want)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_endless_loop_can_be_interrupted(backend):
    f = compiled("""
        def f(n: int):
            s = 1
            while s != n:
                s = (s * 3 + 1) % 1000
            return s
    """)
    assert f(40) == 40
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            f(-1)
    finally:
        signal.signal(signal.SIGVTALRM, usual)
    assert f(40) == 40


@pytest.mark.parametrize(
    "body",
    [
        "    x = torch.cumsum(x, 0) * 0.0\n" * 20,
        "    for _ in range(20):\n        x = x.flip(0) + 1\n",
    ],
    ids=["chain", "loop"],
)
def test_a_chain_of_operators_holds_a_few_buffers(backend, body):
    f, x = compiled(f"def f(x):\n{body}    return x"), np.ones(200_000)
    f(x[:2])
    tracemalloc.start()
    try:
        f(x)
        assert tracemalloc.get_traced_memory()[1] < 4.5 * x.nbytes
    finally:
        tracemalloc.stop()


def test_a_function_goes_when_it_is_dropped(backend):
    f = compiled(POLYNOMIAL)
    f(BIG[:3])
    graphs = [weakref.ref(graph) for graph in (f.graph, f.graph_for(BIG))]
    del f
    gc.collect()
    assert [graph() for graph in graphs] == [None, None]


FORK_WHILE_COMPILING = """
import os, threading, numpy, minijit

def compile_and_run(n):
    f = minijit.CompilationUnit(f"def f(x): return x.tanh() * {n} + x", backend="native").f
    return f(numpy.zeros(9)).sum() == 0

compile_and_run(0)
thread = threading.Thread(target=lambda: all(map(compile_and_run, range(1, 12))))
thread.start()
while thread.is_alive():
    if not (child := os.fork()):
        os._exit(not compile_and_run(-1))
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_can_fork_while_a_thread_compiles():
    subprocess.run([sys.executable, "-c", FORK_WHILE_COMPILING], check=True, timeout=120)


def test_a_long_chain_of_calls_can_be_pickled():
    calls = "".join(f"def f{n}(x: int): return f{n - 1}(x) + 1\n" for n in range(1, 150))
    last = minijit.CompilationUnit(f"def f0(x: int): return x\n{calls}").f149
    assert pickle.loads(pickle.dumps(last))(1) == 150
