"""The activation functions that work element by element."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import EVERY, FLOATING, INEXACT, REAL_NUMERIC, cast, cast_exactly
from minijit.operators.library.arithmetic import scaled
from minijit.operators.library.blending import clip, clipping_in_place
from minijit.operators.numerics.blockwise import blockwise
from minijit.operators.numerics.error_function import erf
from minijit.operators.pointwise import Promote, pointwise, unary
from minijit.operators.variants import BOTH, IN_PLACE, OUT, Variant

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _logistic(x: Array, numerator: Any) -> Array:
    """`numerator / (1 + exp(-x))`, in one buffer."""
    result = np.asarray(np.negative(x))
    np.exp(result, out=result)
    result += 1
    np.divide(numerator, result, out=result)
    return result


def sigmoid(x: Array) -> Array:
    return _logistic(x, 1)


def _gated(x: Array, gate: Array) -> Array:
    """`x * (1 + gate) / 2`, in the memory of `gate`."""
    gate += 1
    gate *= 0.5
    gate *= x
    return gate


@blockwise
def _exact_gelu(x: Array) -> Array:
    return _gated(x, erf(x * math.sqrt(0.5)))


@blockwise
def _tanh_gelu(x: Array) -> Array:
    inner = x * x
    inner *= 0.044715 * math.sqrt(2 / math.pi)
    inner += math.sqrt(2 / math.pi)
    inner *= x
    return _gated(x, np.tanh(inner, out=inner))


def gelu(x: Array, approximate: str = "none") -> Array:
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"approximate is 'none' or 'tanh', not {approximate!r}")
    return _exact_gelu(x) if approximate == "none" else _tanh_gelu(x)


def _elu(x: Array, alpha: float, scale: float, input_scale: float) -> Any:
    # The two halves are added, because `where` is slow on signs that it cannot predict.
    # numpy vectorises tanh but not expm1, which is 2t / (1 - t) for t = tanh(x / 2).
    below = np.minimum(x, 0) * input_scale
    if input_scale > 0 and x.size > 1024:
        half = np.tanh(below / 2)
        result = 2 * half / (1 - half)
    else:
        result = np.expm1(below)
    result *= alpha
    result += np.maximum(x, 0)
    result *= scale
    return result


def _celu(x: Array, alpha: float) -> Any:
    if alpha == 0:
        raise RuntimeError("ZeroDivisionError: alpha cannot be 0")
    return _elu(x, alpha, 1, 1 / alpha)


def leaky_relu(x: Array, negative_slope: float) -> Any:
    sloped = np.asarray(x * negative_slope)
    if 0 < negative_slope <= 1:
        return np.maximum(x, sloped, out=sloped)
    return np.where(x > 0, x, sloped)


def _hardtanh(x: Array, low: float, high: float) -> Any:
    if x.dtype.kind == "u" and min(int(low), int(high)) < 0:
        raise RuntimeError(f"a {x.dtype} tensor cannot have the negative limits {low} and {high}")
    return clip(x, cast(low, x.dtype), cast(high, x.dtype))


def _hardsigmoid(x: Array) -> Any:
    result = clip(x + 3, 0, 6)
    result /= 6
    return result


def _hardswish(x: Array) -> Any:
    result = clip(x + 3, 0, 6)
    result *= x
    result /= 6
    return result


def _softplus(x: Array, beta: float, threshold: float) -> Any:
    steep = x * beta
    return np.where(steep > threshold, x, log_sigmoid(-steep) / -beta)


def _mish(x: Array) -> Any:
    # tanh(log(1 + e)) as a ratio in e, which is 1 long before e squared overflows.
    grown = np.exp(np.minimum(x, 30))
    grown *= grown + 2
    return x * (grown / (grown + 2))


@blockwise
def log_sigmoid(x: Array) -> Any:
    # log1p, which numpy does not vectorise, is log with the rounding of the sum made good.
    small = np.exp(-np.abs(x))
    rounded = 1 + small
    return np.minimum(x, 0) - (np.log(rounded) + (small - (rounded - 1)) / rounded)


def _threshold(x: Array, threshold: float, value: float) -> Any:
    return np.where(x <= cast_exactly(threshold, x.dtype), cast_exactly(value, x.dtype), x)


def _softshrink(x: Array, lambd: float) -> Any:
    if lambd < 0:
        raise RuntimeError(f"lambd cannot be negative, but is {lambd}")
    return x - clip(x, -lambd, lambd)


# Name, function, the kinds of dtype it takes, its parameters, and its formula.
ACTIVATIONS: list[tuple[str, Callable[..., Any], str, str, str]] = [
    ("relu", lambda x: clip(x, 0, None), REAL_NUMERIC, "", "max(x, 0)"),
    ("relu6", lambda x: clip(x, 0, 6), REAL_NUMERIC, "", "min(max(x, 0), 6)"),
    ("gelu", gelu, FLOATING, '*, str approximate="none"', "x * (1 + erf(x / sqrt(2))) / 2"),
    ("silu", lambda x: _logistic(x, x), INEXACT, "", "x * sigmoid(x)"),
    ("mish", _mish, FLOATING, "", "x * tanh(softplus(x))"),
    (
        "elu",
        _elu,
        FLOATING,
        "Scalar alpha=1, Scalar scale=1, Scalar input_scale=1",
        "scale * (x if x > 0 else alpha * expm1(input_scale * x))",
    ),
    ("selu", lambda x: _elu(x, SELU_ALPHA, SELU_SCALE, 1), FLOATING, "", "elu(x, 1.673, 1.051)"),
    ("celu", _celu, FLOATING, "Scalar alpha=1.", "x if x > 0 else alpha * expm1(x / alpha)"),
    (
        "leaky_relu",
        leaky_relu,
        FLOATING,
        "Scalar negative_slope=0.01",
        "x if x > 0 else negative_slope * x",
    ),
    (
        "hardtanh",
        _hardtanh,
        REAL_NUMERIC,
        "Scalar min_val=-1, Scalar max_val=1",
        "min(max(x, min_val), max_val)",
    ),
    ("hardsigmoid", _hardsigmoid, FLOATING, "", "relu6(x + 3) / 6"),
    ("hardswish", _hardswish, FLOATING, "", "x * relu6(x + 3) / 6"),
    (
        "threshold",
        _threshold,
        REAL_NUMERIC,
        "Scalar threshold, Scalar value",
        "value if x <= threshold else x",
    ),
    (
        "softplus",
        _softplus,
        FLOATING,
        "Scalar beta=1, Scalar threshold=20",
        "x if beta * x > threshold else log1p(exp(beta * x)) / beta",
    ),
    ("log_sigmoid", log_sigmoid, FLOATING, "", "log(sigmoid(x))"),
    (
        "hardshrink",
        lambda x, lambd: np.where(np.abs(x) <= lambd, 0, x),
        FLOATING,
        "Scalar lambd=0.5",
        "0 if abs(x) <= lambd else x",
    ),
    ("softshrink", _softshrink, FLOATING, "Scalar lambd=0.5", "x - clamp(x, -lambd, lambd)"),
]
_VARIANTS: dict[str, Sequence[Variant]] = {
    "relu": (clipping_in_place(lambda: (0, None)), OUT),
    "relu6": (clipping_in_place(lambda: (0, 6)),),
    "hardtanh": (clipping_in_place(lambda low, high: (low, high)), OUT),
    "selu": (IN_PLACE,),
    **dict.fromkeys(("softplus", "log_sigmoid", "hardshrink", "softshrink"), (OUT,)),
}
for name, function, kinds, parameters, formula in ACTIVATIONS:
    doc = f"`{formula}` for each element `x`."
    unary(name, function, Promote.KEEP, kinds, doc, parameters, _VARIANTS.get(name, BOTH))

doc = "`1 / (1 + exp(-x))` for each element `x`."
unary("sigmoid special_expit", sigmoid, Promote.TO_FLOAT, EVERY, doc)


def _add_relu(x: Array, y: Array, alpha: float) -> Any:
    return clip(x + scaled(y, alpha), 0, None)


for form in ("Tensor(Tensor self, Tensor other, *,", "Scalar(Tensor self, Scalar other,"):
    schema, doc = (
        f"aten::_add_relu.{form} Scalar alpha=1) -> Tensor",
        "`relu(self + alpha * other)`.",
    )
    pointwise(schema, _add_relu, Promote.KEEP, 2, REAL_NUMERIC, doc=doc, variants=[IN_PLACE])
