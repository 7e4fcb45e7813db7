"""Comparisons of tensors, and logic on truth values and on bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.dtypes import BOOL, FLOAT32, Array
from minijit.operators.casting import EVERY, INEXACT, INTEGER, INTEGRAL, REAL
from minijit.operators.declare import op
from minijit.operators.pointwise import Promote, binary, broadcast_shape
from minijit.operators.variants import IN_PLACE, OUT, outs
from minijit.types import TensorType

COMPARISONS: list[tuple[str, np.ufunc, str, str]] = [
    ("eq", np.equal, EVERY, "=="),
    ("ne not_equal", np.not_equal, EVERY, "!="),
    ("lt less", np.less, REAL, "<"),
    ("le less_equal", np.less_equal, REAL, "<="),
    ("gt greater", np.greater, REAL, ">"),
    ("ge greater_equal", np.greater_equal, REAL, ">="),
]
for names, ufunc, kinds, symbol in COMPARISONS:
    binary(names, ufunc, Promote.COMPARE, kinds, f"`self {symbol} other`, element by element.")

LOGIC: list[tuple[str, np.ufunc, np.ufunc, str, str]] = [
    ("and", np.logical_and, np.bitwise_and, "&", "both elements are"),
    ("or", np.logical_or, np.bitwise_or, "|", "either element is"),
    ("xor", np.logical_xor, np.bitwise_xor, "^", "exactly one of the elements is"),
]
for name, logical, bitwise, symbol, what in LOGIC:
    binary(f"logical_{name}", logical, Promote.COMPARE, EVERY, f"Whether {what} nonzero.", [""])
    doc, overloads = f"`self {symbol} other`, bit by bit.", ("Tensor", "Scalar", "Scalar_Tensor")
    canonical = f"bitwise_{name}"
    binary(canonical, bitwise, Promote.KEEP, INTEGRAL, doc, overloads)
    binary(
        f"__{name}__", bitwise, Promote.KEEP, INTEGRAL, doc, variants=[IN_PLACE], alias_of=canonical
    )

for side, shift, symbol in (("left", np.left_shift, "<<"), ("right", np.right_shift, ">>")):
    doc, overloads = f"`self {symbol} other`.", ("Tensor", "Tensor_Scalar", "Scalar_Tensor")
    canonical = f"bitwise_{side}_shift"
    binary(canonical, shift, Promote.KEEP, INTEGER, doc, overloads)
    binary(f"__{side[0]}shift__", shift, Promote.KEEP, INTEGER, doc, alias_of=canonical)

EXTREMES: list[tuple[str, Callable[..., Any], str]] = [
    ("maximum", np.maximum, "The larger of two elements, or NaN if either is."),
    ("minimum", np.minimum, "The smaller of two elements, or NaN if either is."),
    ("fmax", np.fmax, "The larger of two elements, passing over NaN."),
    ("fmin", np.fmin, "The smaller of two elements, passing over NaN."),
]
for name, function, doc in EXTREMES:
    binary(name, function, Promote.KEEP, REAL, doc, [""], variants=[OUT])
    if name.endswith("imum"):
        short, out = name.removesuffix("imum"), outs("out", renamed={"other": "out"})
        binary(short, function, Promote.KEEP, REAL, doc, ["other"], variants=[out], alias_of=name)

_CLOSENESS = (
    "Tensor self, Tensor other, float rtol=1.0000000000000001e-05, float atol=1e-08, "
    "bool equal_nan=False"
)


@op(
    f"aten::isclose({_CLOSENESS}) -> Tensor",
    infer=lambda self, other, *_: [TensorType(BOOL, broadcast_shape([self, other]))],
)
def isclose(self: Array, other: Array, rtol: float, atol: float, equal_nan: bool) -> Any:
    """Whether each `abs(self - other)` is at most `atol + rtol * abs(other)`."""
    if self.dtype != other.dtype:
        raise RuntimeError(f"cannot compare a {self.dtype} tensor with a {other.dtype} one")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"tolerances cannot be negative, but rtol={rtol} and atol={atol}")
    broadcast_shape([self, other])
    close = self == other
    if equal_nan:
        close = close | (np.isnan(self) & np.isnan(other))
    if rtol == atol == 0:
        return close
    if self.dtype.kind not in INEXACT:
        self, other = self.astype(FLOAT32), other.astype(FLOAT32)
    error = np.abs(self - other)
    return close | (np.isfinite(error) & (error <= atol + np.abs(rtol * other)))


@op(f"aten::allclose({_CLOSENESS}) -> bool")
def allclose(self: Array, other: Array, rtol: float, atol: float, equal_nan: bool) -> bool:
    """Whether `isclose` holds for every element."""
    return bool(isclose(self, other, rtol, atol, equal_nan).all())


@op("aten::equal(Tensor self, Tensor other) -> bool")
def equal(self: Array, other: Array) -> bool:
    """Whether two tensors have the same shape and the same elements."""
    common, _ = Promote.COMPARE.dtypes([self, other])
    return np.array_equal(self.astype(common, copy=False), other.astype(common, copy=False))
