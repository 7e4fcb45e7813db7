"""Operators on three operands, which choose between elements or mix them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import BOOL, FLOAT32, FLOAT64, UINT8, Array, DType, Scalar
from minijit.operators.declare import op
from minijit.operators.library.arithmetic import scaled
from minijit.operators.pointwise import (
    BOTH,
    INEXACT,
    NUMERIC,
    REAL,
    Promote,
    broadcast_shape,
    cast,
    cast_exactly,
    examples,
    pointwise,
    require_kind,
)
from minijit.operators.variants import OUT
from minijit.types import TensorType, Type


def _promoted(operands: Sequence[Any], *others: Any) -> list[Type]:
    """The type of a result to whose shape, but not dtype, the `others` contribute too."""
    given = examples([each for each in operands if each is not None])
    return [TensorType(dtypes.result_type(given), broadcast_shape([*others, *given]))]


def _operand(value: Any, dtype: DType) -> Array:
    return cast(value, dtype) if type(value) is np.ndarray else cast_exactly(value, dtype)


def clip(x: Array, low: Any, high: Any) -> Any:
    """Bounds must be such that numpy keeps the dtype of `x`. If they cross, `high` wins."""
    if low is None or high is None:
        return np.maximum(x, low) if high is None else np.minimum(x, high)
    return x.clip(low, high) if x.size > 256 else np.minimum(np.maximum(x, low), high)


def clamp(self: Array, min: Any, max: Any) -> Any:
    """Limit each element to the range from `min` to `max`."""
    bounds = [each for each in (min, max) if each is not None]
    if not bounds:
        raise RuntimeError("at least one of `min` and `max` must be given")
    if self.dtype in (FLOAT32, FLOAT64) and type(bounds[0]) in _REAL and type(bounds[-1]) in _REAL:
        return clip(self, min, max)
    dtype = dtypes.result_type([self, *bounds])
    require_kind(dtype, REAL)
    broadcast_shape([self, *bounds])
    low, high = (None if each is None else _operand(each, dtype) for each in (min, max))
    return clip(cast(self, dtype), low, high)


_REAL = (int, float)

for overload, kind in (("", "Scalar"), (".Tensor", "Tensor")):
    options: dict[str, Any] = {
        "infer": lambda *operands: _promoted(operands),
        "variants": BOTH,
        "allow_inplace": {(0, 0)},
    }
    schema = f"aten::clamp{overload}(Tensor self, {kind}? min=None, {kind}? max=None) -> Tensor"
    op(schema, aliases=["clip"], **options)(clamp)
    schema = f"aten::clamp_min{overload}(Tensor self, {kind} min) -> Tensor"
    op(schema, doc="Raise each element to at least `min`.", **options)(
        lambda self, min: clamp(self, min, None)
    )
    schema = f"aten::clamp_max{overload}(Tensor self, {kind} max) -> Tensor"
    op(schema, doc="Lower each element to at most `max`.", **options)(
        lambda self, max: clamp(self, None, max)
    )


def where(condition: Array, self: Any, other: Any) -> Array:
    """The element of `self` where `condition` holds, and that of `other` elsewhere."""
    if condition.dtype not in (BOOL, UINT8):
        raise RuntimeError(f"the condition must be a bool tensor, not a {condition.dtype} one")
    dtype = dtypes.result_type((self, other))
    try:
        return np.where(condition, _operand(self, dtype), _operand(other, dtype))
    except ValueError:
        broadcast_shape([condition, self, other])
        raise


for overload, left, right in [
    ("self", "Tensor", "Tensor"),
    ("ScalarOther", "Tensor", "Scalar"),
    ("ScalarSelf", "Scalar", "Tensor"),
    ("Scalar", "Scalar", "Scalar"),
]:
    op(
        f"aten::where.{overload}(Tensor condition, {left} self, {right} other) -> Tensor",
        infer=lambda condition, *operands: _promoted(operands, condition),
        variants=[OUT] * (overload == "self"),
    )(where)


def fill_value(value: Any, dtype: DType) -> Array:
    """A number, or a 0-d tensor that stands for one, as a 0-d array of `dtype`."""
    if type(value) is np.ndarray:
        if value.ndim:
            raise RuntimeError(f"the value must be 0-d, but has shape {list(value.shape)}")
        value = value.item()
    return cast_exactly(value, dtype)


def masked_fill(self: Array, mask: Array, value: Any) -> Array:
    """Replace the elements where `mask` holds by `value`."""
    if mask.dtype != BOOL:
        raise RuntimeError(f"the mask must be a bool tensor, not a {mask.dtype} one")
    # Unlike `where`, this always gives a contiguous result, and models go on to `view` it.
    return np.asarray(where(mask, fill_value(value, self.dtype), self), order="C")


for kind in ("Scalar", "Tensor"):
    op(
        f"aten::masked_fill.{kind}(Tensor self, Tensor mask, {kind} value) -> Tensor",
        infer=lambda self, mask, value: _promoted([self], mask),
        variants=BOTH,
    )(masked_fill)


def lerp(start: Array, end: Array, weight: Array) -> Any:
    # From the nearer end, so that weights of 0 and 1 are exact.
    near_start, distance = np.abs(weight) < 0.5, end - start
    if weight.ndim == 0:
        return start + weight * distance if near_start else end - distance * (1 - weight)
    return np.where(near_start, start + weight * distance, end - distance * (1 - weight))


def _addcmul(x: Array, first: Array, second: Array, value: Scalar) -> Any:
    return x + scaled(first, cast_exactly(value, x.dtype).item()) * second


def _addcdiv(x: Array, first: Array, second: Array, value: Scalar) -> Any:
    return x + scaled(first, value) / second


for kind in ("Scalar", "Tensor"):
    schema = f"aten::lerp.{kind}(Tensor self, Tensor end, {kind} weight) -> Tensor"
    doc = "`self + weight * (end - self)`."
    pointwise(schema, lerp, Promote.KEEP, 3, INEXACT, variants=BOTH, doc=doc)

for name, function, kinds, symbol in [
    ("addcmul", _addcmul, NUMERIC, "*"),
    ("addcdiv", _addcdiv, INEXACT, "/"),
]:
    schema = f"aten::{name}(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)"
    doc = f"`self + value * tensor1 {symbol} tensor2`."
    pointwise(f"{schema} -> Tensor", function, Promote.KEEP, 3, kinds, variants=BOTH, doc=doc)
