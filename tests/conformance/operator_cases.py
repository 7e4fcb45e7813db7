"""PyTorch's operator test database (`op_db`), as one-line scripts with their right answers.

Each sample of each OpInfo becomes the source of a function, with the tensors as parameters and
everything else as literals. A sample is kept only if TorchScript compiles and runs it, numpy can
hold its tensors, and it has one right answer: no random numbers, no choice among ties, no result
dominated by rounding.

Cases are built on first use, which takes minutes, and kept under ~/.cache/minijit-tests.
"""

import contextlib
import functools
import hashlib
import math
import os
import pickle
import random
import re
import warnings
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from tests.conformance.oracle import to_numpy
from tests.support.compare import TOLERANCE, leaves


class Suite(NamedTuple):
    dtypes: str
    noncontiguous: bool = False


SUITES = {
    "common": Suite("float32 int64 bool"),
    "noncontiguous": Suite("float32 int64 bool", noncontiguous=True),
    "dtypes": Suite("uint8 int8 int16 int32 float16 float64 complex64 complex128"),
}
SAMPLES_PER_DTYPE = 10
TRIES_PER_SAMPLE = 10  # how far to look past unusable samples
MAX_ELEMENTS = 100_000

# OpInfos left out by name: the reason, and a pattern for the whole name.
EXCLUDED = {
    "private": r"_[^_].*|torch\..*|jiterator_.*",
    "sparse": r"sparse\..*|to_sparse",
    "uninitialised memory": r"(new_)?empty.*|resize_|resize_as_",
    "random": r"rand.*|bernoulli|cauchy|exponential|geometric|log_normal|multinomial|normal"
    r"|uniform|(svd|pca)_lowrank",
    "result not unique": r"(linalg\.)?(svd|qr)|geqrf|linalg\.(eig|eigh|eigvals|ldl_factor.*)",
}
# These return (values, indices) and may pick any index among equal values.
ANY_INDEX_AMONG_TIES = {"kthvalue", "median", "mode", "nanmedian", "sort", "topk"}
# For these, op_db lists the first two arguments in the opposite order to the function.
SWAPPED = {"einsum", "nn.functional.embedding", "nn.functional.embedding_bag", "polygamma",
           "special.polygamma", "where"}  # fmt: skip
ON_NUMBERS_TOO = "atan2 copysign eq fmod gcd ge gt ldexp le lt ne polar pow remainder"
ATTRIBUTES = {"H", "T", "mH", "mT"}
REFLECTED = {"__radd__": "+", "__rand__": "&", "__rdiv__": "/", "__rmatmul__": "@",
             "__rmod__": "%", "__rmul__": "*", "__ror__": "|", "__rpow__": "**",
             "__rsub__": "-", "__rxor__": "^"}  # fmt: skip


class Case(NamedTuple):
    label: str
    source: str
    inputs: list[np.ndarray]
    result: Any
    inputs_after: list[np.ndarray] | None  # None when the call leaves them alone


class UnusableError(Exception):
    """A sample that makes no fair case; the message says why."""


# Writing a sample as source


def literal(value: Any, tensors: list[torch.Tensor]) -> str:
    """Source for `value`. Tensors become parameter names and are added to `tensors`."""
    if isinstance(value, torch.Tensor):
        tensors.append(value)
        return f"x{len(tensors) - 1}"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, complex):
        return f"complex({literal(value.real, tensors)}, {literal(value.imag, tensors)})"
    if value is None or isinstance(value, (bool, int, float, str)):
        return repr(value)
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return str(value)
    if isinstance(value, (list, tuple)):
        items = ", ".join(literal(item, tensors) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    raise UnusableError("argument has no literal")


def subscript(index: Any, tensors: list[torch.Tensor]) -> str:
    if isinstance(index, tuple) and index:
        return ", ".join(subscript(item, tensors) for item in index)
    if isinstance(index, slice):
        parts = (index.start, index.stop, index.step)
        return ":".join("" if part is None else str(part) for part in parts).removesuffix(":")
    return "..." if index is Ellipsis else literal(index, tensors)


def spellings(name: str, sample: Any, tensors: list[torch.Tensor]) -> list[str]:
    """The expressions that could stand for this sample: as a function, then as a method."""
    first = literal(sample.input, tensors)
    if name == "__getitem__":
        return [f"{first}[{subscript(sample.args[0], tensors)}]"]
    if name in ATTRIBUTES:
        return [f"{first}.{name}"]
    rest = [literal(value, tensors) for value in sample.args]
    if name in REFLECTED:
        return [f"({rest[0]}) {REFLECTED[name]} {first}"]
    for key, value in sample.kwargs.items():
        if key not in ("device", "requires_grad") and (key != "as_tuple" or value):
            rest.append(f"{key}={literal(value, tensors)}")
    arguments = [rest[0], first, *rest[1:]] if name in SWAPPED else [first, *rest]
    found = [f"torch.{name}({', '.join(arguments)})"]
    if isinstance(sample.input, torch.Tensor) and hasattr(torch.Tensor, name):
        found.append(f"{first}.{name}({', '.join(rest)})")
    return found


def unique_part(name: str, sample: Any) -> str:
    """A suffix that keeps only the part of the result with one right answer."""
    if name == "topk" and False in (*sample.args[3:], sample.kwargs.get("sorted")):
        raise UnusableError("result not unique")
    if name != "argsort" and name not in ANY_INDEX_AMONG_TIES:
        return ""
    if sample.kwargs.get("stable") or sample.input.unique().numel() == sample.input.numel():
        return ""
    if name == "argsort":
        raise UnusableError("result not unique")
    values_only = name.endswith("median") and not sample.args and "dim" not in sample.kwargs
    return "" if values_only else "[0]"


# Asking real TorchScript


def fresh(inputs: list[np.ndarray], noncontiguous: bool) -> list[np.ndarray]:
    """Copies of `inputs`; if `noncontiguous`, with a gap after every element."""
    if not noncontiguous:
        return [array.copy("K") for array in inputs]
    return [np.stack([np.ones_like(array), array], axis=-1)[..., 1] for array in inputs]


def run_torch(function: Any, arrays: list[np.ndarray]) -> Any:
    with torch.no_grad():
        result = to_numpy(function(*map(torch.from_numpy, arrays)))
    return tuple(result) if isinstance(result, tuple) else result


def identical(first: Any, second: Any) -> bool:
    return all(
        np.asarray(a).tobytes() == np.asarray(b).tobytes()
        for a, b in zip(leaves(first), leaves(second), strict=True)
    )


def dominated_by_rounding(function: Any, inputs: list[np.ndarray], result: Any) -> bool:
    """Whether PyTorch's own answer uses over half the tolerance, judged in double precision."""
    wider = {"float16": "float64", "float32": "float64", "complex64": "complex128"}
    try:
        precise = run_torch(function, [a.astype(wider.get(a.dtype.name, a.dtype)) for a in inputs])
    except Exception:
        return False
    for got, want in zip(leaves(result), leaves(precise)):
        if isinstance(got, np.ndarray) and got.dtype.kind in "fc" and got.shape == want.shape:
            limit = TOLERANCE[got.real.dtype.itemsize] / 2
            finite = np.isfinite(got) & np.isfinite(want.astype(got.dtype))
            if not np.allclose(got[finite], want[finite], rtol=limit, atol=limit):
                return True
    return False


def record(label: str, source: str, inputs: list[np.ndarray], noncontiguous: bool) -> Case:
    try:
        function = torch.jit.CompilationUnit(source).f
    except Exception:
        raise UnusableError("TorchScript does not compile it") from None
    generator_before = torch.get_rng_state()
    arrays = fresh(inputs, noncontiguous)
    try:
        result = run_torch(function, arrays)
        again = run_torch(function, fresh(inputs, noncontiguous))
    except Exception:
        raise UnusableError("TorchScript fails, or numpy cannot hold the result") from None
    if not torch.equal(generator_before, torch.get_rng_state()) or not identical(result, again):
        raise UnusableError("random")
    if sum(np.size(leaf) for leaf in leaves(result)) > MAX_ELEMENTS:
        raise UnusableError("too large")
    if dominated_by_rounding(function, inputs, result):
        raise UnusableError("dominated by rounding")
    return Case(label, source, inputs, result, None if identical(arrays, inputs) else arrays)


def as_inputs(tensors: list[torch.Tensor]) -> list[np.ndarray]:
    if sum(tensor.numel() for tensor in tensors) > MAX_ELEMENTS:
        raise UnusableError("too large")
    try:
        return to_numpy(tensors)
    except (TypeError, RuntimeError, ValueError):
        raise UnusableError("numpy cannot hold an argument") from None


def as_source(expression: str, inputs: list[np.ndarray]) -> str:
    return f"def f({', '.join(f'x{i}' for i in range(len(inputs)))}):\n    return {expression}\n"


def make_case(name: str, label: str, sample: Any, method_first: bool, noncontiguous: bool) -> Case:
    if sample.kwargs.get("max_norm") is not None:
        # TorchScript drops embedding's renormalisation as dead code, unlike eager PyTorch.
        raise UnusableError("TorchScript ignores max_norm")
    tensors: list[torch.Tensor] = []
    expressions = spellings(name, sample, tensors)
    suffix = unique_part(name, sample)
    inputs = as_inputs(tensors)
    sources = [as_source(expression + suffix, inputs) for expression in expressions]
    *earlier, last = reversed(sources) if method_first else sources
    for source in earlier:
        try:
            return record(label, source, inputs, noncontiguous)
        except UnusableError:
            continue
    return record(label, last, inputs, noncontiguous)


def make_refusal(name: str, label: str, sample: Any) -> Case:
    """A call that eager PyTorch refuses. Its result is the built-in class of the error."""
    tensors: list[torch.Tensor] = []
    expressions = spellings(name, sample, tensors)
    inputs = as_inputs(tensors)
    if name in ON_NUMBERS_TOO.split() and not inputs:
        raise UnusableError("a script can apply it to two numbers")
    for source in (as_source(expression, inputs) for expression in expressions):
        exec(source, scope := {"torch": torch})
        try:
            scope["f"](*(torch.from_numpy(each).clone() for each in inputs))
        except AttributeError:
            continue
        except Exception as error:
            kind = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
            return Case(f"{label}: {error}", source, inputs, kind, None)
        break
    raise UnusableError("the error depends on shared memory, which the copies lack")


# Building and caching


def full_name(op: Any) -> str:
    return f"{op.name}@{op.variant_test_name}" if op.variant_test_name else op.name


@functools.cache
def op_infos() -> dict[str, Any]:
    from torch.testing._internal.common_methods_invocations import op_db

    left_out = f"{EXCLUDED['private']}|{EXCLUDED['sparse']}"
    return {full_name(op): op for op in op_db if not re.fullmatch(left_out, op.name)}


def build_refusals(name: str) -> list[Case]:
    op, found = op_infos()[name], []
    torch.manual_seed(0)
    for number, each in enumerate(op.error_inputs("cpu")):
        with contextlib.suppress(UnusableError):
            found.append(make_refusal(op.name, f"error input {number}", each.sample_input))
    return found


def build_cases(name: str, suite: Suite) -> list[Case]:
    op, cases = op_infos()[name], []
    if re.fullmatch("|".join(EXCLUDED.values()), op.name):
        return []
    for dtype_name in suite.dtypes.split():
        dtype = getattr(torch, dtype_name)
        if dtype not in op.supported_dtypes("cpu"):
            continue
        seed = zlib.crc32(f"{name} {dtype_name} 0".encode())
        for reseed in (torch.manual_seed, np.random.seed, random.seed):
            reseed(seed)
        samples = list(enumerate(op.sample_inputs("cpu", dtype, set_seed=False)))
        random.Random(seed).shuffle(samples)
        kept: list[Case] = []
        for number, sample in samples[: SAMPLES_PER_DTYPE * TRIES_PER_SAMPLE]:
            label, method_first = f"{dtype_name} sample {number}", len(kept) % 2 == 1
            try:
                kept.append(make_case(op.name, label, sample, method_first, suite.noncontiguous))
            except UnusableError:
                continue
            if len(kept) == SAMPLES_PER_DTYPE:
                break
        cases += kept
    return cases


@functools.cache
def cache_folder() -> Path:
    """One folder for each version of this file, of PyTorch and of numpy."""
    key = repr((Path(__file__).read_bytes(), torch.__version__, np.__version__))
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    folder = Path.home() / ".cache" / "minijit-tests" / f"operators-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, build: Any) -> Any:
    path = cache_folder() / f"{name}.pickle"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            built = build()
        # Other test processes may be reading the folder.
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(built))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def names() -> list[str]:
    return cached("names", lambda: sorted(op_infos()))


def cases(name: str, suite: str) -> list[Case]:
    return cached(f"{suite}-{name}", lambda: build_cases(name, SUITES[suite]))


def names_with_refusals() -> list[str]:
    return cached("refusing", lambda: [n for n in names() if op_infos()[n].error_inputs_func])


def refusals(name: str) -> list[Case]:
    return cached(f"refusals-{name}", lambda: build_refusals(name))
