"""The activation functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import (
    EVERY,
    FLOATING,
    INEXACT,
    REAL_NUMERIC,
    cast,
    require_kind,
    require_same_dtype,
    widened,
)
from minijit.operators.declare import op
from minijit.operators.library.arithmetic import WITH_ALPHA, scaled
from minijit.operators.library.blending import clip, clipping_in_place
from minijit.operators.library.nn.common import along, like, traced_per_channel
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.numerics.blockwise import blockwise
from minijit.operators.numerics.error_function import erf
from minijit.operators.pointwise import Promote, pointwise, unary
from minijit.operators.shapes import replaced, require_rank, require_shape, wrap_dim
from minijit.operators.variants import BOTH, IN_PLACE, OUT, Variant
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, kernel_by, require
from minijit.registry.inference import same_as_input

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


def _decomposed_gelu(x: Traced, approximate: str) -> Traced:
    if approximate == "none":
        return ((x * math.sqrt(0.5)).erf() + 1) * 0.5 * x
    scale = math.sqrt(2 / math.pi)
    return (((x * x * (0.044715 * scale) + scale) * x).tanh() + 1) * 0.5 * x


def _decomposed_mish(x: Traced) -> Traced:
    grown = x.clamp(max=30).exp()
    grown = grown * (grown + 2)
    return x * (grown / (grown + 2))


def _decomposed_elu(x: Traced, alpha: Traced, scale: Traced, input_scale: Traced) -> Traced:
    return ((x.clamp(max=0) * input_scale).expm1() * alpha + x.relu()) * scale


def _decomposed_celu(x: Traced, alpha: Traced) -> Traced:
    require(alpha != 0, "ZeroDivisionError: alpha cannot be 0")
    return x.elu(alpha, 1, 1 / alpha)


def _decomposed_hardtanh(x: Traced, low: Traced, high: Traced) -> Traced:
    if x.dtype.kind == "u":
        require(low >= 0)
    return x.clamp(low, high)


def _decomposed_softshrink(x: Traced, lambd: Traced) -> Traced:
    require(lambd >= 0, f"lambd cannot be negative, but is {lambd}")
    return x - x.clamp(-lambd, lambd)


# fmt: off
# The name, parameters, formula, function for numpy, decomposition and variants.
# Where the function is None, numpy runs the decomposition.
Activation: TypeAlias = tuple[str, str, str, Any, Any, Sequence[Variant]]
CLIPPING: list[Activation] = [  # these also take integers
    ("relu", "", "max(x, 0)",
     lambda x: clip(x, 0, None), None, [clipping_in_place(lambda: (0, None)), OUT]),
    ("relu6", "", "min(max(x, 0), 6)",
     lambda x: clip(x, 0, 6), lambda x: x.clamp(0, 6), [clipping_in_place(lambda: (0, 6))]),
    ("hardtanh", "Scalar min_val=-1, Scalar max_val=1", "min(max(x, min_val), max_val)",
     _hardtanh, _decomposed_hardtanh, [clipping_in_place(lambda low, high: (low, high)), OUT]),
    ("threshold", "Scalar threshold, Scalar value", "value if x <= threshold else x", None,
     lambda x, top, value: x.where(~(x <= x.new_full([], top)), x.new_full([], value)), BOTH),
]
OF_FLOATS: list[Activation] = [
    ("gelu", '*, str approximate="none"', "x * (1 + erf(x / sqrt(2))) / 2",
     gelu, _decomposed_gelu, BOTH),
    ("silu", "", "x * sigmoid(x)", lambda x: _logistic(x, x), lambda x: x * x.sigmoid(), BOTH),
    ("mish", "", "x * tanh(softplus(x))", _mish, _decomposed_mish, BOTH),
    ("elu", "Scalar alpha=1, Scalar scale=1, Scalar input_scale=1",
     "scale * (x if x > 0 else alpha * expm1(input_scale * x))", _elu, _decomposed_elu, BOTH),
    ("selu", "", "elu(x, 1.673, 1.051)",
     lambda x: _elu(x, SELU_ALPHA, SELU_SCALE, 1), lambda x: x.elu(SELU_ALPHA, SELU_SCALE),
     [IN_PLACE]),
    ("celu", "Scalar alpha=1.", "x if x > 0 else alpha * expm1(x / alpha)",
     None, _decomposed_celu, BOTH),
    ("leaky_relu", "Scalar negative_slope=0.01", "x if x > 0 else negative_slope * x",
     leaky_relu, lambda x, slope: x.where(x > 0, x * slope), BOTH),
    ("hardsigmoid", "", "relu6(x + 3) / 6", _hardsigmoid, lambda x: (x + 3).relu6() / 6, BOTH),
    ("hardswish", "", "x * relu6(x + 3) / 6", _hardswish, lambda x: (x + 3).relu6() * x / 6, BOTH),
    ("softplus", "Scalar beta=1, Scalar threshold=20",
     "x if beta * x > threshold else log1p(exp(beta * x)) / beta", _softplus,
     lambda x, beta, top: x.where(x * beta > top, (-(x * beta)).log_sigmoid() / -beta), [OUT]),
    ("log_sigmoid", "", "log(sigmoid(x))",
     log_sigmoid, lambda x: x.clamp(max=0) - (-x.abs()).exp().log1p(), [OUT]),
    ("hardshrink", "Scalar lambd=0.5", "0 if abs(x) <= lambd else x",
     None, lambda x, lambd: x.where(~(x.abs() <= lambd), 0), [OUT]),
    ("softshrink", "Scalar lambd=0.5", "x - clamp(x, -lambd, lambd)",
     None, _decomposed_softshrink, [OUT]),
]
# fmt: on
for table, usual, traits in (
    (CLIPPING, REAL_NUMERIC, []),
    (OF_FLOATS, FLOATING, [Trait.MULTI_PASS]),
):
    for name, parameters, formula, function, decomposition, variants in table:
        doc, kinds = f"`{formula}` for each element `x`.", INEXACT if name == "silu" else usual
        options: dict[str, Any] = {"decomposition": decomposition, "traits": traits}
        function = function or kernel_by(decomposition)
        unary(name, function, Promote.KEEP, kinds, doc, parameters, variants, **options)

doc = "`1 / (1 + exp(-x))` for each element `x`."
unary("sigmoid special_expit", sigmoid, Promote.TO_FLOAT, EVERY, doc, traits=[Trait.MULTI_PASS])


def _add_relu(x: Array, y: Array, alpha: float) -> Any:
    return clip(x + scaled(y, alpha), 0, None)


doc = "`relu(self + alpha * other)`."
options = {"variants": [IN_PLACE], "decomposition": lambda x, y, a: x.add(y, alpha=a).relu()}
for form in WITH_ALPHA:
    pointwise(
        f"aten::_add_relu.{form}", _add_relu, Promote.KEEP, 2, REAL_NUMERIC, doc=doc, **options
    )


# The activations that depend on a dimension.


def _decomposed_prelu(self: Traced, weight: Traced) -> Traced:
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, weight)
    require(weight.dim() <= min(self.dim(), 1))
    count = weight.numel()
    if not (isinstance(count, int) and count == 1):
        (weight,) = traced_per_channel(self, weight)
    return self.where(self > 0, self * weight)


@op(
    "aten::prelu(Tensor self, Tensor weight) -> Tensor",
    infer=same_as_input(0),
    decomposition=_decomposed_prelu,
    traits=[Trait.MULTI_PASS],
)
def prelu(self: Array, weight: Array) -> Array:
    """Scale the negative elements by one weight, or by a weight for each channel."""
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, weight)
    require_rank(weight, "weight", 0, 1)
    if weight.size != 1:
        require_shape(weight, "weight", self.shape[1:2] or (1,))
    slope = weight.reshape(()) if weight.size == 1 else along(weight, 1, self.ndim)
    if not np.isfinite(weight).all():  # times zero, it would spoil the positive elements
        return np.where(self > 0, self, self * slope)
    return like(np.maximum(self, 0) + np.minimum(self, 0) * slope, self)


def _decomposed_glu(self: Traced, dim: int) -> Traced:
    require_kind(self.dtype, FLOATING)
    values, gates = self.chunk(2, dim)  # which native code has only for equal chunks
    return values * gates.sigmoid()


@shaped_op(
    "aten::glu(Tensor self, int dim=-1) -> Tensor",
    lambda shape, dim: replaced(shape, dim, shape[dim] and shape[dim] // 2),
    decomposition=_decomposed_glu,
    traits=[Trait.MULTI_PASS],
)
def glu(self: Array, dim: int) -> Array:
    """The first half along `dim`, times the sigmoid of the second half."""
    require_kind(self.dtype, FLOATING)
    dim = wrap_dim(dim, self.ndim)
    if not self.ndim or self.shape[dim] % 2:
        raise RuntimeError(f"dimension {dim} of shape {list(self.shape)} cannot be halved")
    values, gates = np.split(widened(self), 2, dim)
    return like(values * sigmoid(gates), self)
