"""Error bounds of the elementary functions. Run this file to measure them on more points."""

import ctypes
import math

import numpy as np
import pytest

pytest.importorskip("llvmlite")

from minijit.backends.native.llvm import engine, vector_math
from minijit.backends.native.llvm.assembler import Routine, vector

# The greatest error, in units in the last place, for float32 and float64.
BOUNDS = {
    "exp": (1.5, 1.5),
    "expm1": (2, 2.5),
    "log": (1.5, 1.5),
    "log2": (2, 2),
    "log1p": (2, 2),
    "tanh": (6, 3),
    "sigmoid": (3, 3),
    "erf": (7, 4),
    "sin": (2, 2),
    "cos": (2, 2),
    "pow": (0.51, 2),
    "atan2": (3.5, 3.5),
    "fmod": (0, 0),
}
ELEMENTS = {np.float32: "float", np.float64: "double"}


def loop_text(name, dtype, lanes):
    element = ELEMENTS[dtype]
    code = Routine("run", out="ptr", count="i64", x="ptr", y="ptr")
    out, count, *inputs = code.parameters
    with code.loop(count, step=lanes) as index:
        loaded = [each.at(index, element).load(vector(element, lanes)) for each in inputs]
        out.at(index, element).store(
            vector_math.call(name, *loaded[: 1 + (name in vector_math.BINARY)])
        )
    return code.finish()


def native(name, *arrays, lanes=8):
    code = engine.compile_module(loop_text(name, arrays[0].dtype.type, lanes))
    run = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 4)(code.address("run"))
    padded = [np.pad(each, (0, -each.size % lanes)) for each in arrays]
    out = np.empty_like(padded[0])
    run(out.ctypes.data, out.size, padded[0].ctypes.data, padded[-1].ctypes.data)
    return out[: arrays[0].size]


def exact(name, *arrays):
    wide = [a.astype(np.float64 if a.dtype == np.float32 else np.longdouble) for a in arrays]
    if name == "sigmoid":
        grown = np.exp(-wide[0])
        return np.where(grown > np.finfo(arrays[0].dtype).max, 0, 1 / (1 + grown))
    if name == "erf":
        return exact_erf(wide[0])
    return getattr(np, name)(*wide)


def exact_erf(x):
    """By the series whose terms are all positive, which loses nothing to cancellation."""
    x = np.clip(x, -6.5, 6.5)
    term, total, square = x.copy(), x.copy(), np.where(abs(x) < 1e-12, 0, x * x)
    for n in range(1, 130):
        term *= 2 * square / (2 * n + 1)
        term[abs(term) < 1e-25 * abs(total)] *= 0
        total += term
    return total * np.exp(-square) / np.sqrt(np.arctan(x.dtype.type(1)))


def worst_error(got, want):
    info, rounded = np.finfo(got.dtype), want.astype(got.dtype)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    np.testing.assert_array_equal(np.isinf(got), np.isinf(rounded))
    known = ~np.isnan(want)
    np.testing.assert_array_equal(np.signbit(got[known]), np.signbit(want[known]))
    finite = np.isfinite(rounded)
    exponent = np.frexp(np.maximum(abs(want[finite]), info.tiny))[1]
    unit = np.ldexp(want.dtype.type(1), exponent - 1 - info.nmant)
    return float(np.max(abs(got[finite] - want[finite]) / unit, initial=0))


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, 2.5, 2.0**60, info.max, np.inf]
    return np.array([*sizes, *(-np.array(sizes, float)), np.nan], dtype)


def samples(dtype, count, seed=0):
    random = np.random.default_rng(seed)
    any_bits = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)
    top = math.log(np.finfo(dtype).max)
    spread = [random.uniform(-size, size, count) for size in (1, 4, 20, 1.2 * top, 2e5)]
    near = [1 + random.normal(0, 0.01, count), random.integers(1, 9999, count) * (np.pi / 2)]
    return np.concatenate([edges(dtype), any_bits, *spread, *near], dtype=dtype)


def powers(dtype, count):
    """Bases of every size, with exponents that spread the results over the whole range."""
    x = samples(dtype, count)
    top = 1.1 * math.log(np.finfo(dtype).max)
    y = (np.random.default_rng(1).uniform(-top, top, x.size) / np.log(abs(x))).astype(dtype)
    y[::2] = np.round(y[::2])
    grid = [each.ravel() for each in np.meshgrid(edges(dtype), edges(dtype))]
    return np.concatenate([x, grid[0]]), np.concatenate([y, grid[1]])


def measure(name, dtype, count):
    with np.errstate(all="ignore"):
        arrays = powers(dtype, count) if name in vector_math.BINARY else [samples(dtype, count)]
        return worst_error(native(name, *arrays), exact(name, *arrays))


@pytest.mark.parametrize("dtype", ELEMENTS)
@pytest.mark.parametrize("name", vector_math.FUNCTIONS)
def test_error_is_within_its_bound(name, dtype):
    bound = BOUNDS[name][dtype is np.float64]
    if dtype is np.float64 and np.finfo(np.longdouble).nmant == 52:
        bound += 8  # the reference is then no better than what it checks
    assert measure(name, dtype, 3000) <= bound


@pytest.mark.parametrize("dtype", ELEMENTS)
def test_results_that_users_expect_to_be_exact(dtype):
    def at(name, *points):
        return native(name, *(np.array(each, dtype) for each in points)).tolist()

    assert at("exp", [0, -1e4]) == [1, 0]
    assert at("log", [1]) == at("sin", [0]) == [0]
    assert at("cos", [0]) == [1]
    assert at("log2", [8, 0.25]) == [3, -2]
    assert at("sigmoid", [0, 50, -1e4]) == [0.5, 1, 0]
    assert at("tanh", [25, -np.inf]) == at("erf", [7, -np.inf]) == [1, -1]
    assert at("pow", [2, 10, -3, 9, 7], [10, 3, 3, 0.5, 1]) == [1024, 1000, -27, 3, 7]


@pytest.mark.parametrize("name", ["tanh", "sin"])
def test_scalar_form_agrees(name):
    with np.errstate(all="ignore"):
        x = samples(np.float32, 100)
    np.testing.assert_array_equal(native(name, x, lanes=1), native(name, x))


if __name__ == "__main__":
    for name in vector_math.FUNCTIONS:
        print(name, *(f"{measure(name, dtype, 250_000):.2f}" for dtype in ELEMENTS))
