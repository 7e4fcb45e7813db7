"""The engine, its cache, the layouts and the thread pool."""

import ctypes
import gc
import os
import pickle
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from minijit import cache
from minijit.backends.native.llvm import engine, layout, linker
from minijit.backends.native.llvm.assembler import Routine


def constant(number):
    code = Routine("f", own="ptr", arguments="ptr", count="i64")
    return code.finish(code.call("ptr", "PyLong_FromLongLong", number))


def answer(number):
    return engine.compile_module(constant(number)).builtin("f")()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINIJIT_CACHE_DIR", str(tmp_path / "code"))
    return tmp_path / "code"


def test_code_lives_just_as_long_as_its_builtin():
    code = engine.compile_module(constant(1))
    function, watch = code.builtin("f"), weakref.ref(code)
    del code
    assert function() == 1
    del function
    assert watch() is None


def test_builtin_in_a_cycle_is_collected():
    held = []
    code = engine.compile_module(constant(2))
    held.append(code.builtin("f", held))
    watch = weakref.ref(code)
    del code, held
    gc.collect()
    assert watch() is None


def test_unknown_symbol_is_an_exception():
    text = "declare void @no_such()\ndefine void @f() {\n call void @no_such()\n ret void\n}"
    with pytest.raises(LookupError, match="no_such"):
        engine.compile_module(text)


def test_second_compilation_comes_from_disk(folder, monkeypatch):
    assert answer(3) == 3
    monkeypatch.delattr(engine, "_translate")
    assert answer(3) == 3


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:40] + b[:39:-1]])
def test_damaged_entry_is_replaced(folder, damage):
    answer(4)
    (entry,) = folder.iterdir()
    good = entry.read_bytes()
    entry.write_bytes(damage(good))
    assert answer(4) == 4
    assert entry.read_bytes() == good


def test_unusable_folder_costs_only_time(folder):
    folder.write_text("a file where the folder should be")
    assert answer(5) == 5


def test_cache_stays_within_its_size(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 1 << 20)
    for number in range(60):
        cache.store(cache.key_of(number), bytes(100_000))
    assert 800_000 < sum(entry.stat().st_size for entry in folder.iterdir()) <= 1 << 20


def test_code_is_also_linked_by_llvm(monkeypatch):
    monkeypatch.setattr(linker, "_link_elf", lambda *_: None)
    assert answer(6) == 6


def test_source_that_changed_under_the_process_is_shared_with_no_other(monkeypatch):
    monkeypatch.setattr(cache, "_IMPORTED_AT", float("inf"))
    assert cache.compiler_key.__wrapped__() == cache.compiler_key.__wrapped__()
    monkeypatch.setattr(cache, "_IMPORTED_AT", 0)
    assert cache.compiler_key.__wrapped__() != cache.compiler_key.__wrapped__()


def test_cache_keeps_the_entries_used_last(folder, monkeypatch):
    for age, key in enumerate("abc"):
        cache.store(key, b"code")
        os.utime(next(folder.glob(key + ".*")), (100 - age, 100 - age))
    monkeypatch.setattr(cache, "MOST_BYTES", 2 * cache._LEAST_CHARGE)
    cache.drop_oldest()
    assert [cache.load(key) for key in "abc"] == [b"code", b"code", None]


def test_threads_compile_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, [6, 7, 6, 8])) == [6, 7, 6, 8]


def test_arrays_are_recognised_and_made():
    code = Routine("f", own="ptr", arguments="ptr", count="i64")
    given, rank = code.parameters[1].load("ptr"), code.constant(2, "i32")
    dtype = code.symbol("minijit.object.float32")
    with code.when(code.call("i1", "minijit.is_array", given, dtype, rank)):
        shape, strides = (
            given.at(at).load("ptr") for at in (layout.ARRAY_SHAPE, layout.ARRAY_STRIDES)
        )
        code.leave(code.call("ptr", "minijit.new_array", dtype, rank, shape, strides))
    none = code.symbol("minijit.object.None")
    code.call("void", "Py_IncRef", none)
    like = engine.compile_module(code.finish(none)).builtin("f")
    x = np.ones((2, 3), np.float32).T
    assert (like(x).shape, like(x).strides, like(x).dtype) == (x.shape, x.strides, x.dtype)
    assert like(pickle.loads(pickle.dumps(x))).shape == x.shape
    unaligned = np.frombuffer(bytes(25), np.float32, offset=1).reshape(2, 3)
    for other in (x[0], x.astype(">f4"), x.astype(float), np.ma.array(x), unaligned, 1.0):
        assert like(other) is None


def visits(count):
    """How often `parallel_for` runs each of `count` indices."""
    task = Routine("task", counts="ptr", index="i64")
    counts, index = task.parameters
    task.do(f"atomicrmw add {counts.at(index, 'i64')}, i64 1 monotonic")
    run = Routine("run", counts="ptr", count="i64")
    run.call("void", "minijit.parallel_for", run.symbol("task"), *run.parameters)
    visits.code = engine.compile_module(task.finish(linkage="internal") + run.finish())
    call = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_size_t)(visits.code.address("run"))
    seen = np.zeros(count + 1, np.int64)
    for _ in range(100):
        call(seen.ctypes.data, count)
    return seen.tolist() == [100] * count + [0]


def exercise_the_pool():
    counts = [0, 1, 2, 3, 7, 100, 1001]
    assert all(map(visits, counts))
    time.sleep(0.05)  # the workers fall asleep
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(visits, counts * 2))
    if (child := os.fork()) == 0:
        os._exit(0 if visits(50) else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the pool needs POSIX")
@pytest.mark.parametrize("threads", ["1", "5"])
def test_pool_runs_each_index_once_from_threads_and_after_fork(threads):
    root = str(Path(__file__).parents[2])
    environment = {**os.environ, "MINIJIT_NUM_THREADS": threads, "PYTHONPATH": root}
    subprocess.run([sys.executable, __file__], env=environment, check=True, timeout=60)


if __name__ == "__main__":
    exercise_the_pool()
