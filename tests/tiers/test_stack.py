"""Deep programs run, and nothing about the process or its other threads changes for them."""

import gc
import signal
import subprocess
import sys
import threading

import pytest

import minijit
from minijit import limits, stack
from tests.support.scripts import compiled

DEPTH = "def f(n: int) -> int:\n    return 0 if n == 0 else 1 + f(n - 1)"
LONG_SUM = "def f(x: int):\n    return x" + " + x" * 580


def frames_left():
    try:
        return frames_left() + 1
    except RecursionError:
        return 0


def test_the_recursion_limit_and_the_collector_are_left_alone(backend, monkeypatch):
    for module, name in (sys, "setrecursionlimit"), (gc, "disable"), (threading, "stack_size"):
        monkeypatch.setattr(module, name, lambda *_, name=name: pytest.fail(f"{name} was called"))
    before = frames_left()
    assert compiled(LONG_SUM)(1) == 581
    assert compiled(DEPTH)(limits.CALL_DEPTH) == limits.CALL_DEPTH
    assert frames_left() == before


def test_only_the_compiling_thread_may_recurse_further():
    found = []
    with limits.deep_recursion():
        other = threading.Thread(target=lambda: found.append(frames_left()))
        other.start()
        other.join()
        assert found[0] < sys.getrecursionlimit() < frames_left()


def test_without_the_counter_deep_input_is_refused(monkeypatch):
    monkeypatch.setattr(stack, "_counter_offset", lambda: None)
    monkeypatch.setattr(stack, "_threads", stack._Threads())
    assert compiled(DEPTH)(900) == 900
    with pytest.raises(minijit.CompileError, match="nested too deeply"):
        compiled(LONG_SUM)


def test_python_that_a_deep_script_calls_has_its_usual_frames(backend):
    @minijit.ignore
    def measure() -> int:
        return frames_left()

    def down(n: int) -> int:
        return measure() if n == 0 else down(n - 1)

    f = minijit.script(down)
    assert f(900) == f(1) < frames_left()


def test_a_stop_iteration_passes_through_blocks_and_calls(backend):
    f = compiled("""
        def down(n: int) -> int:
            if n == 0:
                raise StopIteration("at the bottom")
            return down(n - 1)

        def f(catches: bool):
            if catches:
                try:
                    return down(3)
                except StopIteration:
                    return -1
            return down(3)
    """)
    assert f(True) == -1
    with pytest.raises(StopIteration, match="at the bottom"):
        f(False)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_interrupts_leave_no_frames_behind():
    before, handler = frames_left(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for turn in range(500):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-5 * (5 + turn % 17))
                while True:
                    with limits.deep_recursion():
                        pass
            except KeyboardInterrupt:
                pass
    finally:
        signal.signal(signal.SIGALRM, handler)
    gc.collect()
    assert frames_left() == before


SMALL_STACK = f"""
import threading, minijit

def work():
    for backend in (None, "interpreter", "numpy"):
        print(minijit.CompilationUnit({DEPTH!r}, backend=backend).f(1000))
    try:
        minijit.CompilationUnit({LONG_SUM!r})
    except minijit.CompileError as error:
        print(error.message)

threading.stack_size(1 << 19)
threading.Thread(target=work).start()
"""


def test_a_thread_with_a_small_stack():
    printed = subprocess.check_output([sys.executable, "-c", SMALL_STACK], text=True).splitlines()
    assert printed[:3] == ["1000"] * 3 and "too deeply for this thread's stack" in printed[3]
