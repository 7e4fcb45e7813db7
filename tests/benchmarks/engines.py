"""Times one engine: python -m tests.benchmarks.engines JOB

Each engine has a process to itself, with its default threads, because idle thread pools spin.
The job file holds a function of this module and its arguments, and is replaced by the result.
"""

import functools
import importlib
import pickle
import sys
import time
import warnings
from pathlib import Path

import numpy as np

WARM_UP_SECONDS = 0.5
TIMED_SECONDS = 0.25
MODEL_WARM_UP_CALLS = 20  # minijit answers a model's first calls while it is still compiling
# Left alone, glibc returns large blocks to the system by chance, and page faults decide.
STEADY_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def best_seconds(call):
    """The mean of the fastest batch, after a warm-up that lets a tiered executor settle."""
    calls, end = 0, time.perf_counter() + WARM_UP_SECONDS
    while calls < 3 or time.perf_counter() < end:
        call()
        calls += 1
    batch, means, end = max(1, calls // 50), [], time.perf_counter() + TIMED_SECONDS
    while len(means) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        means.append((time.perf_counter() - start) / batch)
    return min(means)


def warm_up(x):
    return x * x + x


def program(name, module=None):
    """The function that is timed, or with `module` a peer's own version of it."""
    if name == "warm_up":
        return warm_up
    if module:
        return getattr(importlib.import_module(f"tests.benchmarks.{module}"), name)
    return workloads()[name].function


def workloads():
    modules = [importlib.import_module(f"tests.benchmarks.{n}") for n in ("workloads", "everyday")]
    return modules[0].WORKLOADS


class Minijit:
    def __init__(self):
        import minijit

        self.minijit = minijit

    def compile(self, name):
        return self.minijit.script(program(name))

    def load(self, model):
        return self.minijit.load(model["archive"])

    def convert(self, value):
        return value


class TorchScript:
    def __init__(self):
        import torch

        self.torch = torch
        torch.set_grad_enabled(False)

    def compile(self, name):
        return self.torch.jit.script(program(name))

    def load(self, model):
        return self.torch.jit.freeze(self.torch.jit.load(model["archive"]).eval())

    def convert(self, value):
        return self.torch.from_numpy(value) if isinstance(value, np.ndarray) else value


class TorchCompile(TorchScript):
    def compile(self, name):
        return self.torch.compile(program(name))


class Jax:
    def __init__(self):
        import jax

        self.jax = jax

    def compile(self, name):
        compiled = self.jax.jit(program(name, "for_jax"))
        return lambda *inputs: compiled(*inputs).block_until_ready()

    def convert(self, value):
        return self.jax.numpy.asarray(value)


class Numba:
    def compile(self, name):
        import numba

        return numba.njit(program(name, "for_numba"))

    def convert(self, value):
        return np.array(value) if isinstance(value, list) else value


class OnnxRuntime:
    def __init__(self):
        import onnxruntime

        self.open = onnxruntime.InferenceSession

    def load(self, model):
        session = self.open(model["onnx"], providers=["CPUExecutionProvider"])
        names = [each.name for each in session.get_inputs()]
        return lambda *inputs: session.run(None, dict(zip(names, inputs)))

    def convert(self, value):
        return value


class OpenVino:
    def __init__(self):
        import openvino

        self.core = openvino.Core()

    def load(self, model):
        options = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
        compiled = self.core.compile_model(model["onnx"], "CPU", options)
        return lambda *inputs: compiled(list(inputs))[0]

    def convert(self, value):
        return value


ENGINES = {
    **dict.fromkeys(("minijit", "numpy backend", "native backend"), Minijit),
    "TorchScript": TorchScript,
    "torch.compile": TorchCompile,
    "jax.jit": Jax,
    "Numba": Numba,
    "ONNX Runtime": OnnxRuntime,
    "OpenVINO": OpenVino,
}


def first_result(result):
    is_several = isinstance(result, list | tuple) and not isinstance(result[0], str)
    return np.array(result[0] if is_several else result)


def measure(engine, name, task, steady):
    inputs = list(map(engine.convert, task["inputs"]))
    start = time.perf_counter()
    compiled = engine.load(task) if "archive" in task else engine.compile(name)
    compiled_at = time.perf_counter()
    result = compiled(*inputs)
    found = {"compile": compiled_at - start, "first": time.perf_counter() - start}
    found["first answer"] = first_result(result)
    if steady:
        for _ in range(MODEL_WARM_UP_CALLS if "archive" in task else 0):
            compiled(*inputs)
        found["steady"] = best_seconds(lambda: compiled(*inputs))
    # The code that was timed is checked on other values, which it cannot have remembered.
    if "other inputs" in task:
        found["other answer"] = first_result(compiled(*map(engine.convert, task["other inputs"])))
    return found


def measure_process(engine_name, task):
    """The life of a process that serves one network: its start, its steady time and its peak."""
    start = time.perf_counter()
    engine = ENGINES[engine_name]()
    compiled, inputs = engine.load(task), list(map(engine.convert, task["inputs"]))
    for _ in range(10):
        compiled(*inputs)
    found = {"start": time.perf_counter() - start}
    found["steady"] = best_seconds(lambda: compiled(*inputs))
    status = Path("/proc/self/status").read_text() if sys.platform == "linux" else "VmHWM: nan"
    found["memory"] = float(status.split("VmHWM:")[1].split()[0]) / 1024
    return found, first_result(compiled(*inputs))


def measure_programs(engine_name, tasks, steady):
    engine = ENGINES[engine_name]()
    # Imports are not part of a program's first call: the cold start shows them.
    if any("archive" not in task for task in tasks.values()):
        workloads()
        engine.compile("warm_up")(engine.convert(np.ones(1 << 16, np.float32)))
    return {name: measure(engine, name, task, steady) for name, task in tasks.items()}


def measure_kernels(engine_name, names):
    """Times numpy code, which each engine gets unchanged. The answer is the last call's."""
    from tests.benchmarks.numpy_kernels import KERNELS

    found = {}
    for name in names:
        function, make_inputs = KERNELS[name]
        if engine_name == "minijit":
            function = importlib.import_module("minijit").script(function, dialect="numpy")
        elif engine_name == "Numba":
            function = importlib.import_module("numba").njit(function)
        call = functools.partial(function, *make_inputs())
        start = time.perf_counter()
        call()
        found[name] = {"first": time.perf_counter() - start, "steady": best_seconds(call)}
        found[name]["answer"] = np.asarray(call())
    return found


def main(job):
    warnings.simplefilter("ignore")
    function, *arguments = pickle.loads(job.read_bytes())
    job.write_bytes(pickle.dumps(function(*arguments)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
