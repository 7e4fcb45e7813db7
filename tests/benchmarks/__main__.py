"""Times minijit beside TorchScript and the fastest peer of each kind, and checks every answer.

make bench
make bench ARGS="fused axpy --parts steady --rounds 1"
make bench ARGS="--output docs"
"""

import argparse
import functools
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch

from tests.benchmarks import engines, models, report, zoo
from tests.benchmarks.engines import ENGINES, STEADY_ALLOCATOR, first_result
from tests.benchmarks.numpy_kernels import KERNELS
from tests.conformance.oracle import to_torch

WORKLOADS = engines.workloads()
GROUPS = {name: each.group for name, each in WORKLOADS.items()}
GROUPS |= dict.fromkeys(models.NAMES, "models") | dict.fromkeys(zoo.MODELS, "networks")
GROUPS |= dict.fromkeys(models.QUANTISED, "quantised")
GROUPS |= dict.fromkeys(KERNELS, "numpy")
PEER_GROUPS = {
    "torch.compile": "fused",
    "jax.jit": "fused",
    "Numba": "loops",
    "ONNX Runtime": "models",
    "OpenVINO": "networks",
}
NETWORK_ENGINES = ("minijit", "TorchScript", "ONNX Runtime", "OpenVINO")
BACKENDS = {"numpy backend": "numpy", "native backend": "native"}
GROWING = ("small", "fused", "loops", "dense")
PARTS = ("steady", "growth", "cold")

COLD_START = """
import pickle, sys
path, inputs = pickle.load(open(sys.argv[1], "rb"))
{}
status = open("/proc/self/status").read() if sys.platform == "linux" else "VmHWM: nan"
print(answer.item(), status.split("VmHWM:")[1].split()[0])
"""
COLD_BODIES = {
    "minijit": "import minijit; answer = minijit.load(path)(*inputs)",
    "TorchScript": "import torch; torch.set_grad_enabled(False); "
    "answer = torch.jit.load(path)(torch.from_numpy(inputs[0]), inputs[1])",
}


def environment(caches, engine):
    # These two are set on some hosts, and slow numpy's BLAS down.
    unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "MINIJIT_BACKEND")
    return {
        **{name: value for name, value in os.environ.items() if name not in unset},
        **({"MINIJIT_BACKEND": BACKENDS[engine]} if engine in BACKENDS else {}),
        "MINIJIT_CACHE_DIR": str(caches / engine),
        "TORCHINDUCTOR_CACHE_DIR": str(caches / engine),
    }


def in_process(scratch, engine, function, *arguments, variables=STEADY_ALLOCATOR):
    job = scratch / "job"
    job.write_bytes(pickle.dumps((function, engine, *arguments)))
    command = [sys.executable, "-m", "tests.benchmarks.engines", job]
    subprocess.run(command, env=environment(scratch, engine) | variables, check=True)
    return pickle.loads(job.read_bytes())


def varied(value):
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value * value.dtype.type(0.9)
    if isinstance(value, list):
        return value[::-1][1:]
    return value * 2 // 3 if isinstance(value, int) else value


@functools.cache
def task_and_answers(name, size):
    """What an engine is given, and what eager PyTorch answers."""
    if name in WORKLOADS:
        inputs, function = WORKLOADS[name].make_inputs(size), WORKLOADS[name].function
        task = {"inputs": inputs}
        if size == 1:
            task["other inputs"] = list(map(varied, inputs))
    else:
        task = models.task(name)
        function = torch.jit.load(task["archive"])
    calls = {"first answer": task["inputs"], "other answer": task.get("other inputs")}
    return task, {
        key: first_result(function(*to_torch(inputs))) for key, inputs in calls.items() if inputs
    }


def run_engine(engine, names, scratch, size=1, steady=True):
    names = [name for name in names if PEER_GROUPS.get(engine) in (None, GROUPS[name])]
    if not names:
        return {}
    print(f"{engine}: {len(names)} programs at size {size}", file=sys.stderr, flush=True)
    tasks = {name: task_and_answers(name, size)[0] for name in names}
    if engine == "ONNX Runtime":
        tasks = {name: models.onnx_task(name) for name in names}
    found = in_process(scratch, engine, engines.measure_programs, tasks, steady)
    for name in names:
        for key, want in task_and_answers(name, size)[1].items():
            if key in found[name]:
                compare = check_quantised if name in models.QUANTISED else check
                compare(found[name].pop(key), want, f"{engine} is wrong on {name}")
    return found


def check(got, want, problem):
    """Elements are compared on the scale of a typical one."""
    assert got.shape == want.shape, problem
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, 1e-3, 1e-3 * np.abs(want).mean(), err_msg=problem)
    else:
        np.testing.assert_array_equal(got, want, err_msg=problem)


def check_quantised(got, want, problem):
    """A tie that rounds the other way spreads through later layers, by a step or so of 127."""
    error = np.abs(got - want) / np.ptp(want)
    assert got.shape == want.shape and error.mean() < 2 / 127 and error.max() < 10 / 127, problem


def time_steady(chosen, names, scratch, rounds):
    """The engines take turns. Only the first round has empty caches, so it gives first calls."""
    found = {}
    for engine in chosen:
        found[engine] = run_engine(engine, names, scratch, steady=engine != "native backend")
    for engine in [each for each in chosen if each != "native backend"] * (rounds - 1):
        for name, again in run_engine(engine, names, scratch).items():
            found[engine][name]["steady"] = min(found[engine][name]["steady"], again["steady"])
    return found


def time_network(chosen, name, scratch, rounds):
    """Each engine's best figures. minijit goes once more, first, since its cache is to count."""
    print(name, file=sys.stderr, flush=True)
    task, want = zoo.task(name)
    runs = {engine: [] for engine in chosen}
    for engine in ["minijit", *chosen * rounds]:
        found, got = in_process(scratch, engine, engines.measure_process, task, variables={})
        runs[engine].append(found)
        assert np.abs(got - want).max() < 2e-3 * np.abs(want).max(), f"{engine} is wrong on {name}"
    return {
        engine: {what: min(each[what] for each in found) for what in found[0]}
        for engine, found in runs.items()
    }


def time_kernels(chosen, names, scratch, rounds):
    """Each engine's best figures for each kernel. The first engine's answers are the oracle."""
    found = {name: {} for name in names}
    for engine in chosen * rounds:
        print(f"{engine}: {len(names)} numpy kernels", file=sys.stderr, flush=True)
        for name, run in in_process(scratch, engine, engines.measure_kernels, names).items():
            best = found[name].setdefault(engine, run)
            best["steady"] = min(best["steady"], run["steady"])
            want, problem = found[name][chosen[0]]["answer"], f"{engine} is wrong on {name}"
            np.testing.assert_allclose(
                run["answer"], want, 1e-6, 1e-9, err_msg=problem, strict=True
            )
    return found


def time_cold_start(scratch):
    """(seconds, megabytes) from a new process to Silero VAD's first answer, with no cache."""
    task, answers = task_and_answers("silero-vad", 1)
    job = scratch / "job"
    job.write_bytes(pickle.dumps((task["archive"], task["inputs"])))
    runs = {engine: [] for engine in COLD_BODIES}
    for turn in range(4):
        for engine, body in COLD_BODIES.items():
            command = [sys.executable, "-W", "ignore", "-c", COLD_START.format(body), job]
            start = time.perf_counter()
            printed = subprocess.check_output(command, env=environment(scratch / str(turn), engine))
            answer, kilobytes = map(float, printed.split())
            runs[engine].append((time.perf_counter() - start, kilobytes / 1024))
            check(np.array([[answer]]), answers["first answer"], f"{engine} is wrong when cold")
    return {engine: min(each) for engine, each in runs.items()}


def main():
    parser = argparse.ArgumentParser(
        "make bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", help="programs, or groups of them (default: all)")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    peers = [each for each in ENGINES if each not in ("minijit", "TorchScript")]
    parser.add_argument("--beside", nargs="*", choices=peers, default=peers, help="other engines")
    parser.add_argument("--rounds", type=int, default=2, help="turns that each engine gets")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), metavar="FOLDER")
    options = parser.parse_args()
    if unknown := set(options.only) - {*GROUPS, *GROUPS.values()}:
        parser.error(f"there is no {', '.join(unknown)}; choose from {GROUPS}")
    names = [name for name in GROUPS if not options.only or {name, GROUPS[name]} & {*options.only}]

    if os.getloadavg()[0] > 1:
        print("The machine is busy, which slows thread pools that spin most.", file=sys.stderr)
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)  # or this process's pool would spin while another is timed
    results, pair = report.Results(GROUPS, options.rounds), ["minijit", "TorchScript"]
    chosen = [each for each in ENGINES if each in (*pair, *options.beside)]
    networks = [name for name in names if name in zoo.MODELS]
    kernels = [name for name in names if name in KERNELS]
    names = [name for name in names if name not in (*networks, *kernels)]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "steady" in options.parts or "growth" in options.parts:
            results.usual = time_steady(chosen, names, scratch, options.rounds)
        if "steady" in options.parts:
            peers = [each for each in NETWORK_ENGINES if each in chosen]
            for name in networks:
                results.networks[name] = time_network(peers, name, scratch, options.rounds)
        if "steady" in options.parts and kernels:
            peers = ["numpy", "minijit", *{"Numba"} & {*chosen}]
            results.kernels = time_kernels(peers, kernels, scratch, options.rounds)
        if "growth" in options.parts:
            programs = [name for name in names if GROUPS[name] in GROWING]
            results.larger = {each: run_engine(each, programs, scratch, size=10) for each in pair}
        if "cold" in options.parts and "silero-vad" in names:
            results.cold = time_cold_start(scratch)
    print(report.write(results, options.output))


if __name__ == "__main__":
    main()
