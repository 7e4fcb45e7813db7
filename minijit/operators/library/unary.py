"""Elementary functions of one element."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.dtypes import INT32, Array
from minijit.operators.casting import (
    EVERY,
    FLOATING,
    INTEGRAL,
    NUMERIC,
    REAL,
    REAL_NUMERIC,
    require_kind,
)
from minijit.operators.declare import op
from minijit.operators.layouts import copied
from minijit.operators.numerics import trigonometry
from minijit.operators.pointwise import Promote, pointwise, unary
from minijit.operators.variants import BOTH, OUT, outs
from minijit.registry.inference import same_as_input
from minijit.types import TensorType


def _rounding(ufunc: np.ufunc) -> Callable[[Array], Any]:
    # Through floats, a large integer would lose its last digits.
    return lambda x: ufunc(x) if x.dtype.kind == "f" else copied(x)


def _round_to(x: Array, decimals: int) -> Any:
    if decimals == 0:
        return _rounding(np.rint)(x)
    require_kind(x.dtype, FLOATING)
    scale = x.dtype.type(np.float64(10) ** abs(decimals))
    return np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale


def _sign(x: Array) -> Any:
    if x.dtype.kind == "c":
        # Part by part, since a complex division by a tiny size would overflow.
        result, size = np.empty_like(x), np.abs(x)
        result.real, result.imag = x.real / size, x.imag / size
        return np.where(x == 0, x.dtype.type(0), result)
    # Unlike numpy's, this gives 0 for NaN.
    return copied(x) if x.dtype.kind == "b" else np.subtract(x > 0, x < 0, dtype=x.dtype)


def _rsqrt(x: Array) -> Any:
    root = np.asarray(np.sqrt(x))
    return np.divide(1, root, out=root)


def _sinc(x: Array) -> Any:
    angle = x * math.pi
    return np.where(x == 0, x.dtype.type(1), np.sin(angle) / angle)


def _angle(x: Array) -> Any:
    if x.dtype.kind == "c":
        return np.arctan2(x.imag, x.real)
    return np.where(np.isnan(x), x, (x < 0) * x.dtype.type(math.pi))


def _nan_to_num(x: Array, nan: float | None, posinf: float | None, neginf: float | None) -> Any:
    return np.nan_to_num(copied(x), copy=False, nan=nan or 0.0, posinf=posinf, neginf=neginf)


ELEMENTARY: list[tuple[str, Callable[..., Any], str]] = [
    ("sqrt", np.sqrt, "The square root"),
    ("rsqrt", _rsqrt, "The reciprocal of the square root"),
    ("reciprocal", np.reciprocal, "The reciprocal"),
    ("exp", np.exp, "The exponential"),
    ("exp2 special_exp2", np.exp2, "Two to the power"),
    ("expm1 special_expm1", np.expm1, "One less than the exponential"),
    ("log", np.log, "The natural logarithm"),
    ("log2", np.log2, "The base-2 logarithm"),
    ("log10", np.log10, "The base-10 logarithm"),
    ("log1p special_log1p", np.log1p, "`log(1 + x)`"),
    ("sin", np.sin, "The sine"),
    ("cos", np.cos, "The cosine"),
    ("tan", trigonometry.tan, "The tangent"),
    ("asin arcsin", np.arcsin, "The inverse sine"),
    ("acos arccos", np.arccos, "The inverse cosine"),
    ("atan arctan", np.arctan, "The inverse tangent"),
    ("sinh", np.sinh, "The hyperbolic sine"),
    ("cosh", np.cosh, "The hyperbolic cosine"),
    ("tanh", np.tanh, "The hyperbolic tangent"),
    ("asinh arcsinh", np.arcsinh, "The inverse hyperbolic sine"),
    ("acosh arccosh", np.arccosh, "The inverse hyperbolic cosine"),
    ("atanh arctanh", np.arctanh, "The inverse hyperbolic tangent"),
    ("sinc special_sinc", _sinc, "`sin(pi x) / (pi x)`"),
]
for names, function, what in ELEMENTARY:
    unary(names, function, Promote.TO_FLOAT, EVERY, f"{what} of each element.")

for names, ufunc, where in [
    ("floor", np.floor, "down"),
    ("ceil", np.ceil, "up"),
    ("trunc fix", np.trunc, "towards zero"),
    ("round", np.rint, "to the nearest integer, and halves to the even one"),
]:
    doc = f"Round each element {where}."
    unary(names, _rounding(ufunc), Promote.KEEP, REAL_NUMERIC, doc, ufunc=ufunc)

doc = "Round each element to so many decimal places."
for name, parameter in (("round.decimals", "int decimals"), ("special_round", "int decimals=0")):
    unary(name, _round_to, Promote.KEEP, REAL_NUMERIC, doc, f"*, {parameter}", alias_of="round")

OTHERS: list[tuple[str, Callable[..., Any], Promote, str, str]] = [
    ("neg negative", np.negative, Promote.KEEP, NUMERIC, "The negation"),
    ("abs absolute", np.absolute, Promote.TO_REAL, NUMERIC, "The absolute value"),
    ("square", np.square, Promote.TO_NUMBER, EVERY, "The square"),
    ("sign", _sign, Promote.KEEP, REAL, "The sign, as -1, 0 or 1,"),
    ("sgn", _sign, Promote.KEEP, EVERY, "The sign, or the complex direction,"),
    ("bitwise_not", np.invert, Promote.KEEP, INTEGRAL, "The bitwise complement"),
    ("logical_not", np.logical_not, Promote.COMPARE, EVERY, "The logical negation"),
]
for names, function, promote, kinds, what in OTHERS:
    unary(names, function, promote, kinds, f"{what} of each element.")

doc = "The fractional part of each element."
unary(
    "frac",
    lambda x: x - np.trunc(x),
    Promote.KEEP,
    FLOATING,
    doc,
    decomposition=lambda x: x - x.trunc(),
)
CONVERSIONS: list[tuple[str, Callable[..., Any], str]] = [
    ("deg2rad", lambda x: x * (math.pi / 180), "The value in radians of each element."),
    ("rad2deg", lambda x: x * (180 / math.pi), "The value in degrees of each element."),
]
for name, function, doc in CONVERSIONS:
    unary(name, function, Promote.TO_FLOAT, REAL, doc, decomposition=function)

schema, doc = "prim::abs(Tensor x) -> Tensor", "`abs(x)` of a tensor."
pointwise(schema, np.absolute, Promote.TO_REAL, 1, NUMERIC, doc=doc, alias_of="aten::abs")

TESTS: list[tuple[str, Callable[..., Any], str, str]] = [
    ("isnan", np.isnan, EVERY, "is NaN"),
    ("isinf", np.isinf, EVERY, "is infinite"),
    ("isfinite", np.isfinite, EVERY, "is neither infinite nor NaN"),
    ("isposinf", lambda x: x == math.inf, REAL, "is positive infinity"),
    ("isneginf", lambda x: x == -math.inf, REAL, "is negative infinity"),
    ("isreal", lambda x: x.imag == 0, EVERY, "has no imaginary part"),
    ("signbit", np.signbit, REAL, "has its sign bit set"),
]
for names, function, kinds, what in TESTS:
    derived = [] if names in ("isfinite", "isreal") else [OUT]
    unary(names, function, Promote.COMPARE, kinds, f"Whether each element {what}.", "", derived)

doc = "The angle of each element in the complex plane."
unary("angle", _angle, Promote.TO_REAL_FLOAT, EVERY, doc, variants=[OUT])
unary(
    "nan_to_num",
    _nan_to_num,
    Promote.KEEP,
    EVERY,
    "Replace NaN and the infinities: by default with zero and the extreme finite values.",
    "float? nan=None, float? posinf=None, float? neginf=None",
    widens=False,
)


@op("aten::positive(Tensor(a) self) -> Tensor(a)", infer=same_as_input(0))
def positive(self: Array) -> Array:
    """The tensor itself."""
    require_kind(self.dtype, NUMERIC)
    return self


@op(
    "aten::conj_physical(Tensor self) -> Tensor",
    infer=same_as_input(0),
    variants=BOTH,
    may_alias={(0, 0)},
)
def conj_physical(self: Array) -> Any:
    """The complex conjugate of each element. A real tensor is given back as it is."""
    return np.conjugate(self) if self.dtype.kind == "c" else self


@op(
    "aten::frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)",
    infer=lambda self: [TensorType(self.dtype, self.shape), TensorType(INT32, self.shape)],
    variants=[outs("mantissa", "exponent")],
)
def frexp(self: Array) -> Any:
    """Split each element into a mantissa below 1 and a power of two."""
    require_kind(self.dtype, FLOATING)
    return np.frexp(self)
