"""Times one engine: python -m tests.benchmarks.engines JOB

Each engine has a process to itself, with its default threads, because idle thread pools spin.
The job file holds the engine's name and its tasks, and is replaced by the measurements.
"""

import pickle
import sys
import time
import warnings
from pathlib import Path

import numpy as np

WARM_UP_SECONDS = 0.5
TIMED_SECONDS = 0.25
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


def program(name, module="workloads"):
    if name == "warm_up":
        return warm_up
    return getattr(__import__(f"tests.benchmarks.{module}", fromlist=[name]), name)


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


ENGINES = {
    **dict.fromkeys(("minijit", "numpy backend", "native backend"), Minijit),
    "TorchScript": TorchScript,
    "torch.compile": TorchCompile,
    "jax.jit": Jax,
    "Numba": Numba,
    "ONNX Runtime": OnnxRuntime,
}


def first_result(result):
    return np.array(result[0] if isinstance(result, list | tuple) else result)


def measure(engine, name, task, steady):
    inputs = list(map(engine.convert, task["inputs"]))
    start = time.perf_counter()
    compiled = engine.load(task) if "archive" in task else engine.compile(name)
    compiled_at = time.perf_counter()
    result = compiled(*inputs)
    found = {"compile": compiled_at - start, "first": time.perf_counter() - start}
    found["first answer"] = first_result(result)
    if steady:
        found["steady"] = best_seconds(lambda: compiled(*inputs))
    # The code that was timed is checked on other values, which it cannot have remembered.
    if "other inputs" in task:
        found["other answer"] = first_result(compiled(*map(engine.convert, task["other inputs"])))
    return found


def main(job):
    warnings.simplefilter("ignore")
    engine_name, tasks, steady = pickle.loads(job.read_bytes())
    engine = ENGINES[engine_name]()
    # Imports are not part of a program's first call: the cold start shows them.
    if any("archive" not in task for task in tasks.values()):
        import tests.benchmarks.workloads  # noqa: F401

        engine.compile("warm_up")(engine.convert(np.ones(1 << 16, np.float32)))
    found = {name: measure(engine, name, task, steady) for name, task in tasks.items()}
    job.write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
