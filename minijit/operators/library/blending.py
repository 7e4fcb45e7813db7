"""Operators on three operands, which choose between elements or mix them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import BOOL, FLOAT32, FLOAT64, UINT8, Array, DType, Scalar
from minijit.operators.casting import (
    INEXACT,
    NUMERIC,
    REAL,
    cast,
    cast_exactly,
    cast_operand,
    fill_value,
    require_kind,
    require_same_dtype,
)
from minijit.operators.declare import op
from minijit.operators.layouts import like_first
from minijit.operators.library.arithmetic import scaled
from minijit.operators.pointwise import Promote, broadcast_shape, examples, pointwise
from minijit.operators.variants import BOTH, OUT, Variant, in_place
from minijit.registry import Trait
from minijit.registry.decomposition import Traced
from minijit.types import TensorType, Type

_PLAIN = (int, float, type(None))


def _promoted(operands: Sequence[Any], *others: Any) -> list[Type]:
    """The type of a result to whose shape, but not dtype, the `others` contribute too."""
    given = examples([each for each in operands if each is not None])
    return [TensorType(dtypes.result_type(given), broadcast_shape([*others, *given]))]


def _operand(value: Any, dtype: DType) -> Array:
    return cast_operand(value, dtype) if type(value) is np.ndarray else cast_exactly(value, dtype)


def clip(x: Array, low: Any, high: Any, out: Array | None = None) -> Any:
    """Bounds must be such that numpy keeps the dtype of `x`. If they cross, `high` wins."""
    # numpy's own is the slowest to call, and the quickest on many elements.
    if x.size > 1024 and x.dtype.kind == "f":
        return x.clip(-np.inf if low is None else low, np.inf if high is None else high, out=out)
    if low is None or high is None:
        return np.maximum(x, low, out=out) if high is None else np.minimum(x, high, out=out)
    return np.minimum(np.maximum(x, low), high, out=out)


def _needs_no_cast(self: Array, low: Any, high: Any) -> bool:
    plain = type(low) in _PLAIN and type(high) in _PLAIN and (low, high) != (None, None)
    return plain and (self.dtype is FLOAT32 or self.dtype is FLOAT64)


def clipping_in_place(bounds: Callable[..., tuple[Any, Any]]) -> Variant:
    """The in-place variant of an operator that clips, to the `bounds` for its other arguments."""

    def write_over(self: Array, others: tuple[Any, ...]) -> bool:
        low, high = bounds(*others)
        if direct := _needs_no_cast(self, low, high):
            clip(self, low, high, self)
        return direct

    return in_place(write_over)


def clamp(self: Array, min: Any, max: Any) -> Any:
    if _needs_no_cast(self, min, max):
        return clip(self, min, max)
    bounds = [each for each in (min, max) if each is not None]
    if not bounds:
        raise RuntimeError("at least one of `min` and `max` must be given")
    dtype = dtypes.result_type([self, *bounds])
    require_kind(dtype, REAL)
    broadcast_shape([self, *bounds])
    low, high = (None if each is None else _operand(each, dtype) for each in (min, max))
    return like_first(np.asarray(clip(cast(self, dtype), low, high)), self)


def _declare_clamp(
    name: str, parameters: str, bounds: Callable[..., tuple[Any, Any]], doc: str, **options: Any
) -> None:
    for overload, kind in (("", "Scalar"), (".Tensor", "Tensor")):
        op(
            f"aten::{name}{overload}(Tensor self, {parameters.format(kind)}) -> Tensor",
            doc=doc,
            infer=lambda *operands: _promoted(operands),
            variants=[clipping_in_place(bounds), OUT],
            allow_inplace={(0, 0)},
            traits=[Trait.POINTWISE],
            **options,
        )(lambda self, *given: clamp(self, *bounds(*given)))


doc = "Limit each element to the range from `min` to `max`."
_declare_clamp(
    "clamp", "{0}? min=None, {0}? max=None", lambda *bounds: bounds, doc, aliases=["clip"]
)
_declare_clamp("clamp_min", "{} min", lambda min: (min, None), "Raise each element to `min`.")
_declare_clamp("clamp_max", "{} max", lambda max: (None, max), "Lower each element to `max`.")


def where(condition: Array, self: Any, other: Any) -> Array:
    """The element of `self` where `condition` holds, and that of `other` elsewhere."""
    if condition.dtype not in (BOOL, UINT8):
        raise RuntimeError(f"the condition must be a bool tensor, not a {condition.dtype} one")
    dtype = dtypes.result_type((self, other))
    try:
        chosen = np.where(condition, _operand(self, dtype), _operand(other, dtype))
    except ValueError:
        broadcast_shape([condition, self, other])
        raise
    return like_first(chosen, condition)


for overload, left, right in [
    ("self", "Tensor", "Tensor"),
    ("ScalarOther", "Tensor", "Scalar"),
    ("ScalarSelf", "Scalar", "Tensor"),
    ("Scalar", "Scalar", "Scalar"),
]:
    op(
        f"aten::where.{overload}(Tensor condition, {left} self, {right} other) -> Tensor",
        infer=lambda condition, *operands: _promoted(operands, condition),
        variants=[OUT] if overload == "self" else [],
        traits=[Trait.POINTWISE],
    )(where)


def masked_fill(self: Array, mask: Array, value: Any) -> Array:
    """Replace the elements where `mask` holds by `value`."""
    if mask.dtype != BOOL:
        raise RuntimeError(f"the mask must be a bool tensor, not a {mask.dtype} one")
    # Unlike `where`, this always gives a contiguous result, and models go on to `view` it.
    return np.asarray(where(mask, fill_value(value, self.dtype), self), order="C")


def _fill_where(self: Array, others: tuple[Any, ...]) -> bool:
    mask, value = others
    if direct := mask.dtype == BOOL and broadcast_shape([self, mask]) == self.shape:
        np.copyto(self, fill_value(value, self.dtype), where=mask)
    return bool(direct)


for kind in ("Scalar", "Tensor"):
    op(
        f"aten::masked_fill.{kind}(Tensor self, Tensor mask, {kind} value) -> Tensor",
        infer=lambda self, mask, value: _promoted([self], mask),
        variants=[in_place(_fill_where), OUT],
        traits=[Trait.POINTWISE],
    )(masked_fill)


def lerp(start: Array, end: Array, weight: Array) -> Any:
    # From the nearer end, so that weights of 0 and 1 are exact.
    near_start, distance = np.abs(weight) < 0.5, end - start
    if weight.ndim == 0:
        return start + weight * distance if near_start else end - distance * (1 - weight)
    return np.where(near_start, start + weight * distance, end - distance * (1 - weight))


def _decomposed_lerp(start: Traced, end: Traced, weight: Traced) -> Traced:
    distance = end - start
    return (start + weight * distance).where(weight.abs() < 0.5, end - distance * (1 - weight))


def _check_lerp(start: Any, end: Any, weight: Any) -> None:
    require_same_dtype(start, end, weight if getattr(weight, "ndim", 0) else None)


def _check_addcdiv(x: Any, first: Any, second: Any) -> None:
    if first.dtype.kind not in INEXACT and second.dtype.kind not in INEXACT:
        raise RuntimeError(f"cannot divide a {first.dtype} tensor by a {second.dtype} one here")


def _addcmul(x: Array, first: Array, second: Array, value: Scalar) -> Any:
    return x + scaled(first, cast_exactly(value, x.dtype).item()) * second


def _addcdiv(x: Array, first: Array, second: Array, value: Scalar) -> Any:
    return x + scaled(first, value) / second


# fmt: off
# The schema, description, dtypes, function, check of the operands, and decomposition.
_ADDC = "(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1)"
MIXTURES: list[tuple[Any, ...]] = [
    *((f"lerp.{kind}(Tensor self, Tensor end, {kind} weight)", "`self + weight * (end - self)`.",
       INEXACT, lerp, _check_lerp, _decomposed_lerp) for kind in ("Scalar", "Tensor")),
    (f"addcmul{_ADDC}", "`self + value * tensor1 * tensor2`.",
     NUMERIC, _addcmul, None, lambda x, first, second, value: x + first * value * second),
    (f"addcdiv{_ADDC}", "`self + value * tensor1 / tensor2`.",
     INEXACT, _addcdiv, _check_addcdiv, lambda x, first, second, value: x + first * value / second),
]
# fmt: on
for head, doc, kinds, function, check, decomposition in MIXTURES:
    options = {"doc": doc, "check": check, "decomposition": decomposition, "variants": BOTH}
    pointwise(f"aten::{head} -> Tensor", function, Promote.KEEP, 3, kinds, **options)
