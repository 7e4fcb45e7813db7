"""Pointwise operators, reductions and sorting against PyTorch's kernels, on awkward arguments.

The arguments are made from each schema. Where PyTorch gives a result, so must the kernel, and
inference must foretell its type; where PyTorch refuses a dimension, so must the kernel.
"""

import itertools
import math
import random
from pathlib import Path

import numpy as np
import pytest
import torch

from minijit import dtypes
from minijit.registry import REGISTRY
from minijit.types import TensorType

FAMILIES = {
    "activations",
    "arithmetic",
    "blending",
    "comparisons",
    "moments",
    "reductions",
    "scans",
    "sorting",
    "unary",
}
CASES_PER_OPERATOR = 40
SHAPES = [(), (3,), (2, 3), (2, 3), (4, 1, 3), (0, 3)]
FLOATS = [0.0, 0.5, -1.5, 2.0, 3.25, -0.25, 7.0, 1.0]
SPECIAL = [math.nan, math.inf, -math.inf]
CHOICES = {
    "Scalar": [2, 0.5, 3, -1.0],
    "float": [0.0, 0.25],
    "int": [0, -1, 1, 2],
    "int[]": [[0], [-1], [0, 1], []],
    "bool": [False, True],
}
NAMED = {
    "dtype": [None, None, dtypes.to_code(dtypes.FLOAT64)],
    "approximate": ["none", "tanh"],
    "rounding_mode": [None, "floor", "trunc"],
    "interpolation": ["linear", "lower", "higher", "midpoint", "nearest"],
    "correction": [None, 0, 1],
    "half_to_float": [False],
    "sorted": [True],
}
# These may give the index of any of several equal elements.
ANY_INDEX = {"aten::" + name for name in ("kthvalue", "median", "mode", "nanmedian", "topk")}
# PyTorch's formulas for most of these turn an infinity into NaN, and `mode` leaves NaN unordered.
FINITE_ONLY = {"aten::" + name for name in ("std_mean", "var_mean", "trapezoid", "trapz", "mode")}
OVERLOOKS_DIM = {"aten::cummax", "aten::cummin", "aten::diff"}


def their_overloads(name):
    packet = getattr(torch.ops.aten, name.removeprefix("aten::"))
    overloads = [getattr(packet, each) for each in packet.overloads()]
    return {str(each._schema).partition("(")[2]: each for each in overloads}


def make_tensor(rng, dtype, special):
    # PyTorch skips its checks of the dtype when there is nothing to compute.
    shape = rng.choice(SHAPES if dtype.kind == "f" else SHAPES[dtype.kind == "c" : -1])
    pool = FLOATS + SPECIAL * (special and dtype in (dtypes.FLOAT32, dtypes.FLOAT64))
    values = np.array(rng.choices(pool, k=math.prod(shape)))
    if dtype.kind == "c":
        values = values + 1j * np.array(rng.choices(FLOATS[1:], k=values.size))
    return (np.abs(values) if dtype.kind == "u" else values).astype(dtype).reshape(shape)


def make_arguments(rng, schema):
    known = list(dtypes.BY_DTYPE)
    usual = rng.choice([*known, *[dtypes.FLOAT32] * 4])
    special = rng.random() < 0.4 and schema.name not in FINITE_ONLY
    for argument in schema.arguments:
        kind = str(argument.type)
        if argument.name in NAMED:
            yield rng.choice(NAMED[argument.name])
        elif kind.endswith("?") and rng.random() < 0.4:
            yield None
        elif argument.name in ("mask", "condition"):
            yield make_tensor(rng, dtypes.BOOL, False)
        elif kind.startswith("Tensor"):
            yield make_tensor(rng, usual if rng.random() < 0.8 else rng.choice(known), special)
        else:
            yield rng.choice(CHOICES[kind.removesuffix("?")])


def call_theirs(overload, schema, arguments):
    given = {
        each.name: torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value
        for each, value in zip(schema.arguments, arguments)
    }
    if given.get("dtype") is not None:
        given["dtype"] = torch.float64
    positional = [given.pop(each.name) for each in schema.arguments if not each.keyword_only]
    return overload(*positional, **given)


def as_list(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def check(operator, arguments, wanted):
    own = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    with np.errstate(all="ignore"):
        results = as_list(operator.run(*own))
    compared = 1 if operator.name in ANY_INDEX else None
    coarse = any(getattr(each, "dtype", None) == np.float16 for each in arguments)
    for got, want in list(zip(results, as_list(wanted), strict=True))[:compared]:
        if not isinstance(want, torch.Tensor):
            assert got == want
            continue
        want = want.numpy(force=True)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        limit = 1e-2 if coarse or want.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(got, want, rtol=limit, atol=limit)
    for (input, given), (output, got) in itertools.product(enumerate(own), enumerate(results)):
        if isinstance(given, np.ndarray) and np.shares_memory(given, got):
            declared = operator.contract.may_share_memory(input, output)
            assert declared or operator.schema.arguments[input].aliases
    if operator.contract.infer:
        types = [TensorType(a.dtype, a.shape) if isinstance(a, np.ndarray) else a for a in own]
        assert operator.contract.infer(*types) == [TensorType(r.dtype, r.shape) for r in results]


def needs_complex_half(operator, arguments):
    found = {each.dtype for each in arguments if isinstance(each, np.ndarray)}
    return dtypes.FLOAT16 in found and operator.name in ("aten::complex", "aten::polar")


def has_no_such_dim(operator, arguments):
    """PyTorch overlooks this in a few operators, when there is nothing to compute."""
    given = {each.name: value for each, value in zip(operator.schema.arguments, arguments)}
    dim = given.get("dim")
    return operator.name in OVERLOOKS_DIM and dim >= max(arguments[0].ndim, 1)


def is_covered(operator):
    path, arguments = Path(operator.file), operator.schema.arguments
    return (
        (path.parent.name, path.stem in FAMILIES) == ("library", True)
        and not any(each.is_out for each in arguments)
        and not any(str(each.type) in ("Tensor[]", "Scalar[]") for each in arguments)
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "operator",
    [each for each in REGISTRY if is_covered(each)],
    ids=lambda each: f"{each.name}.{each.schema.overload}",
)
def test_agrees_with_pytorch(operator):
    overload = their_overloads(operator.name)[str(operator.schema).partition("(")[2]]
    rng, compared = random.Random(str(operator.schema)), 0
    for _ in range(50 * CASES_PER_OPERATOR):
        arguments = list(make_arguments(rng, operator.schema))
        if needs_complex_half(operator, arguments):
            continue
        try:
            wanted = call_theirs(overload, operator.schema, arguments)
        except IndexError:
            wanted = None
        except (RuntimeError, TypeError, ValueError):
            continue
        if wanted is None or has_no_such_dim(operator, arguments):
            with pytest.raises((IndexError, RuntimeError)), np.errstate(all="ignore"):
                operator.run(*arguments)
            continue
        try:
            check(operator, arguments, wanted)
        except Exception as error:
            error.add_note(f"arguments: {arguments}")
            raise
        compared += 1
        if compared == CASES_PER_OPERATOR:
            break
    assert compared
