"""Native code keeps to the process's limits, and gives way where it cannot run."""

import ctypes
import os
import sys

import numpy as np
import pytest

pytest.importorskip("llvmlite")

import minijit
from minijit.backends.native.llvm import cores, symbols
from minijit.backends.native.loops import kernel
from minijit.backends.native.loops.codegen import statements
from minijit.backends.native.plans import planner
from tests.native.comparing import Program, normal, of_expressions

V1, V2 = "3:cpu,cpuacct:/a/b\n2:memory:/c\n0::/\n", "0::/a/b\n"
PERIOD = {"cpu/a/b/cpu.cfs_period_us": "100000\n", "cpu/cpu.cfs_period_us": "50000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        (V2, {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "250000 100000\n"}, [3]),
        (V2, {"a/b/cpu.max": "10000 100000\n", "c/cpu.max": "500000 100000\n"}, [1]),
        ("0::/\n", {"cpu.max": "200000 100000\n"}, [2]),
        (V1, {**PERIOD, "cpu/a/b/cpu.cfs_quota_us": "400000\n"}, [4]),
        (V1, {**PERIOD, "cpu/a/b/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_quota_us": "100000"}, [2]),
        (V1, {}, []),
        (None, {}, []),
    ],
)
def test_cgroup_quotas(tmp_path, groups, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in ({"proc/self/cgroup": groups, **files} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cores.cgroup_quotas(tmp_path)) == quotas


@pytest.mark.skipif(os.name != "posix", reason="the pool needs POSIX")
@pytest.mark.parametrize(
    ("own", "omp", "usable", "quotas", "threads"),
    [
        ("", "", 8, [], 8),
        ("", "", 100, [], 32),
        ("", "", 100, [6, 3], 3),
        ("", "1", 8, [], 1),
        ("", "4,2", 8, [], 4),
        ("", "64", 100, [], 64),
        ("", "64", 8, [], 8),
        ("", "many", 8, [], 8),
        ("5", "1", 2, [1], 5),
    ],
)
def test_size_of_the_pool(monkeypatch, own, omp, usable, quotas, threads):
    monkeypatch.setenv("MINIJIT_NUM_THREADS", own)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(usable), raising=False)
    monkeypatch.setattr(cores, "cgroup_quotas", lambda: quotas)
    assert cores.thread_count.__wrapped__() == threads


class PythonAlone:
    """`ctypes.pythonapi` as it is on Windows."""

    def __init__(self, process):
        self.process = process

    def __getattr__(self, name):
        if not name.startswith("Py"):
            raise AttributeError(name)
        return self.process[name]

    __getitem__ = __getattr__


SINES = """
    def f(n: int):
        total = {}
        for i in range(n):
            total += math.sin(i)
        return total
"""


def test_windows_has_libm_in_its_c_runtime(monkeypatch):
    wanted, process = symbols.address_of("sin"), ctypes.pythonapi
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "pythonapi", PythonAlone(process))
        patch.setattr(ctypes, "CDLL", {"ucrtbase": process}.get)
        patch.setattr(sys, "platform", "win32")
        found = symbols.address_of("sin")
    assert found == wanted is not None


def test_a_missing_function_leaves_its_group_to_numpy(monkeypatch):
    monkeypatch.setattr(symbols, "_libraries", lambda: [PythonAlone(ctypes.pythonapi)])
    program = Program(SINES.format(0.125))
    program.agrees(lambda: [10])
    assert "no function `sin`" in str(minijit.explain(program.native, 10))


@pytest.mark.usefixtures("may_fall_back")
@pytest.mark.parametrize(
    ("owner", "name", "expression"),
    [
        (kernel, "lower_region", "(x * 3).tanh()"),
        (kernel, "write_module", "(x * 3).tanh()"),
        (kernel, "compile_module", "(x * 3).tanh()"),
        (planner.Planner, "_make", "x @ x"),
    ],
)
def test_a_fault_in_a_first_call_is_explained(monkeypatch, owner, name, expression):
    monkeypatch.setattr(owner, name, lambda *_: {}["broken"])
    program, x = of_expressions("x", expression), normal(3, 3)
    program.agrees(lambda: [x])
    assert "KeyError: 'broken'" in str(minijit.explain(program.native, x))


def test_what_native_code_lacks_is_no_fault():
    program = of_expressions(
        "u, v",
        """
        torch.einsum(u, [0], v, [1], [0, 1])
        torch.tensor([1], dtype=torch.float16), torch.tensor([2.0])
        torch.tensor([u.size(0) for _ in range(2)], dtype=torch.complex64), u * 2 + 1
        """,
    )
    program.agrees(lambda: [np.ones(2, np.float32), np.ones(3, np.float32)])


def test_a_long_region_shares_its_nests_and_is_joined_by_unoptimised_code(monkeypatch):
    monkeypatch.setattr(statements, "_LONGEST_OPTIMISED", 500)
    lines = "".join(f"    x[{n % 3}] += x[{(n + 1) % 3}].mean() * 0.5\n" for n in range(12))
    program = Program(f"def f(x):\n{lines}    return x.softmax(0)")
    program.is_native(lambda: [normal(3, 50)])
    text = minijit.explain(program.native, normal(3, 50)).llvm
    assert text.count("optnone") == 1
    assert text.count("define internal void @nest") < text.count("call void @minijit.run_tasks") / 2
