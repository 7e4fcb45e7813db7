"""Compiling in the background: calls do not wait for it, and cannot tell that it happens."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import minijit
from minijit import background
from minijit.backends.native.llvm import engine
from minijit.tiers import costs, versions

X = np.arange(24, dtype=np.float32).reshape(4, 6) / 24
PROGRAMS = {
    "writes": "x[1:] += x[:-1] * 2\n    return torch.tanh(x) + 1",
    "products": "return torch.relu(x @ x.t()) @ x",
    "strides": "return (x.t()[::2] * 2 + 1).sum(0), x[0].expand(3, 6).exp() * 2",
    "loop": "for i in range(4):\n        x[i] = x[i] * 2 + i\n    return x",
    "prints": "for i in range(2):\n        x = x * 2 + 1\n        print(i)\n    return x",
    "parts": "y = x if bool(x[0, 1] > 0) else x[0].double()\n    return torch.tanh(y * 2) + y",
}


@pytest.fixture
def service(monkeypatch):
    """Each call finds compiling due, and has no time to wait for it."""
    monkeypatch.delenv("MINIJIT_BACKEND", raising=False)
    monkeypatch.setattr(costs.Pace, "start_call", lambda self: 0)
    monkeypatch.setattr(costs, "LEAST_WAIT", 1e-9)
    monkeypatch.setattr(costs, "_SHARE", 1e-9)


def compiled(body, backend=None):
    return minijit.CompilationUnit(f"def f(x):\n    {body}\n", backend=backend).f


def finish_job(function):
    if job := function._executor.compiled.job:
        assert job.wait(60)


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_call_compiles_and_each_is_right(name, service, monkeypatch, capsys):
    threads, symbols = [], engine.symbols.complete
    note = lambda text: threads.append(threading.current_thread()) or symbols(text)  # noqa: E731
    monkeypatch.setattr(engine.symbols, "complete", note)
    function, plain = compiled(PROGRAMS[name]), compiled(PROGRAMS[name], "interpreter")
    for _ in range(8):
        given, wanted = X.copy(), X.copy()
        want, printed = plain(wanted), capsys.readouterr().out
        got = function(given)
        finish_job(function)
        for mine, right in zip((*got, given), (*want, wanted), strict=True):
            np.testing.assert_allclose(mine, right, rtol=1e-5)
        assert capsys.readouterr().out == printed
    assert function._executor.compiled.latest is not None
    if name != "prints":  # such a group cannot be run twice
        assert threads and threading.current_thread() not in threads


def test_calls_are_answered_while_the_compiler_is_busy(service, monkeypatch):
    go_on, specialise = threading.Event(), versions.Compiler._specialise
    held_up = lambda *arguments: go_on.wait(60) and specialise(*arguments)  # noqa: E731
    monkeypatch.setattr(versions.Compiler, "_specialise", held_up)
    function = compiled("return x * 2 + 1")
    try:
        for _ in range(5):
            np.testing.assert_array_equal(function(X), X * 2 + 1)
        assert not function._executor.compiled.job.wait(0)
    finally:
        go_on.set()
    assert minijit.explain(function, X).fused


def test_a_failure_in_the_background_leaves_the_slower_tier(service, may_fall_back, monkeypatch):
    monkeypatch.setattr(versions.Compiler, "_optimise", lambda *_: {}["broken"])
    function = compiled("return x * 2 + 1")
    for _ in range(4):
        np.testing.assert_array_equal(function(X), X * 2 + 1)
        finish_job(function)
    assert "KeyError" in str(minijit.explain(function, X))


def test_the_compiler_stands_still_during_a_pause():
    background.pause(60)
    job = background.Job(lambda: None)
    assert not job._done.wait(0.02)
    background.resume()
    assert job._done.wait(60)


@pytest.mark.parametrize(
    ("is_method", "gap", "calls", "patience"),
    [
        (True, 1.0, 200, 0),
        (True, 0.03, 200, 0.07),
        (True, 0, 5, 0.45),
        (True, 0, 20, 1.0),
        (True, 0, 200, np.inf),
        (False, 0, 5, np.inf),
    ],
)
def test_how_long_a_call_may_wait(is_method, gap, calls, patience, monkeypatch):
    now = [100.0]
    monkeypatch.setattr(costs, "perf_counter", lambda: now[0])
    pace = costs.Pace(is_method)
    for seconds in [1.0] + [0.1] * calls:
        pace.start_call()
        now[0] += seconds
        pace.end_call(seconds)
        now[0] += gap
    assert pace.start_call() == pytest.approx(patience)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_may_fork_or_exit_while_it_compiles():
    text = """
import os, time, numpy, minijit
f = minijit.CompilationUnit("def f(x):\\n    return torch.tanh(x) * 2 + 1\\n").f
x, executor = numpy.ones(90_000), f._executor
while executor.compiled.job is None:
    f(x), time.sleep(0.003)
if not os.fork():
    while executor.compiled.latest is None:
        assert f(x)[0] > 2.5
    os._exit(0)
assert os.wait()[1] == 0
"""
    variables = {name: each for name, each in os.environ.items() if name != "MINIJIT_BACKEND"}
    subprocess.run([sys.executable, "-c", text], check=True, env=variables, timeout=120)
