"""Arithmetic on two operands, each a tensor or a number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import COMPLEX64, FLOAT32, FLOAT64, INT32, Array, Scalar
from minijit.operators.casting import (
    EVERY,
    FLOATING,
    INEXACT,
    INTEGER,
    NUMERIC,
    REAL,
    REAL_NUMERIC,
    cast,
    cast_exactly,
    require_same_dtype,
)
from minijit.operators.declare import op
from minijit.operators.numerics.trigonometry import arctan2
from minijit.operators.pointwise import Pointwise, Promote, binary, broadcast_shape, pointwise
from minijit.operators.variants import IN_PLACE, OUT, UNCAST_OUT, in_place, outs
from minijit.registry import Trait
from minijit.registry.decomposition import Traced
from minijit.types import TensorType, Type


def scaled(x: Array, factor: Scalar) -> Any:
    """`x * factor` in the dtype of `x`, which has to be able to hold that kind of number."""
    if (type(factor) is float and x.dtype.kind not in INEXACT) or (
        type(factor) is complex and x.dtype.kind != "c"
    ):
        raise RuntimeError(f"a {x.dtype} tensor cannot be scaled by {factor}")
    return x if factor == 1 else x * cast(factor, x.dtype)


def _add(x: Array, y: Array, alpha: Scalar) -> Any:
    return np.add(x, scaled(y, alpha))


def _sub(x: Array, y: Array, alpha: Scalar) -> Any:
    return np.subtract(x, scaled(y, alpha))


def _rsub(x: Array, y: Array, alpha: Scalar) -> Any:
    return np.subtract(y, scaled(x, alpha))


def _dividing(function: Callable[..., Any]) -> Callable[[Array, Array], Any]:
    def divide(x: Array, y: Array) -> Any:
        if y.dtype.kind in INTEGER and x.size and not y.all():
            raise RuntimeError("ZeroDivisionError: integer division or modulo by zero")
        return function(x, y)

    return divide


def _in_double(ufunc: np.ufunc, rounding: np.ufunc) -> Callable[[Array, Array], Any]:
    """A quotient or remainder. numpy's are slow on floats, but in float64 the plain formula is
    exact for float32 operands, unless the quotient is huge.
    """

    def divide(x: Array, y: Array) -> Any:
        if x.dtype != FLOAT32 or x.size < 1024 or not np.isfinite(y).all():
            return ufunc(x, y)
        whole = np.divide(x, y, dtype=FLOAT64)
        rounding(whole, out=whole)
        if not -(2**28) < whole.min(initial=0) <= whole.max(initial=0) < 2**28:
            return ufunc(x, y)
        if ufunc is np.floor_divide:
            return whole.astype(FLOAT32)
        whole *= y
        rest = np.subtract(x, whole, out=whole).astype(FLOAT32)
        return np.copysign(rest, x if ufunc is np.fmod else y, out=rest)

    return _dividing(divide)


_floor_divide = _in_double(np.floor_divide, np.floor)


def _divide_truncating(x: Array, y: Array) -> Any:
    return np.trunc(x / y) if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def _power(x: Array, y: Array) -> Any:
    if x.dtype.kind == "b":
        return x | ~y
    if x.dtype.kind == "i" and (negative := y < 0).any():
        # Only 1 and -1 have whole reciprocals.
        return np.power(x, np.where(negative, y & 1, y)) * (~negative | (np.abs(x) == 1))
    return np.power(x, y)


_EASY_POWERS: dict[float, Callable[[Array], Any]] = {
    2: np.square,
    3: lambda x: x * x * x,
    0.5: np.sqrt,
    -0.5: lambda x: 1 / np.sqrt(x),
    -1: np.reciprocal,
    -2: lambda x: 1 / (x * x),
}


def _check_exponent(x: Any, exponent: Any) -> None:
    if x.dtype.kind in INEXACT or type(exponent) is not int:
        return
    if exponent < 0:
        raise RuntimeError("integers cannot be raised to a negative integer power")
    if exponent > 127:  # which every integer dtype holds
        cast_exactly(exponent, x.dtype)


def _power_of_number(x: Array, y: Array) -> Any:
    exponent = np.asarray(y).item()
    _check_exponent(x, exponent)
    easy = _EASY_POWERS.get(exponent)
    return easy(x) if easy else _power(x, y)


def complex_logaddexp(x: Array, y: Array) -> Any:
    swap = x.real < y.real
    high, low = np.where(swap, y, x), np.where(swap, x, y)
    return np.where(np.isinf(high.real), high, high + np.log1p(np.exp(low - high)))


def _logaddexp(x: Array, y: Array) -> Any:
    return complex_logaddexp(x, y) if x.dtype.kind == "c" else np.logaddexp(x, y)


def _decomposed_logaddexp(x: Traced, y: Traced) -> Traced:
    gap = (x - y).abs().where(x != y, 0)  # equal infinities have no difference
    return x.maximum(y) + (-gap).exp().log1p()


def _ldexp(x: Array, y: Array) -> Any:
    result = x * np.exp2(y)
    if x.dtype.kind == "c" or (np.abs(y) < 127).all():
        return result
    # The power of two may be out of range where the result is not.
    return np.where(y % 1 == 0, np.ldexp(x, y.clip(-4096, 4096).astype(INT32)), result)


WITH_ALPHA = (
    "Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    "Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor",
)
_OUT = outs("out", renamed={"Tensor": "out"})
_BOTH = (IN_PLACE, _OUT)

for name, aliases, function, ufunc, kinds, doc in [
    ("add", [], _add, np.add, EVERY, "`self + alpha * other`."),
    ("sub", ["subtract"], _sub, np.subtract, NUMERIC, "`self - alpha * other`."),
]:
    options: dict[str, Any] = {"ufunc": ufunc, "plain": (1,), "variants": _BOTH, "aliases": aliases}
    for form in WITH_ALPHA:
        pointwise(f"aten::{name}.{form}", function, Promote.KEEP, 2, kinds, doc=doc, **options)

_RSUB: dict[str, Any] = {
    "doc": "`other - alpha * self`.",
    "variants": [OUT],
    "decomposition": lambda self, other, alpha: other.sub(self, alpha=alpha),
}
# Between tensors it is `other` that gives the result its layout.
_subtraction = Pointwise(_sub, Promote.KEEP, 2, NUMERIC, np.subtract, (1,))
_subtract = _subtraction.kernel()
op(
    "aten::rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    infer=_subtraction.infer,
    traits=[Trait.POINTWISE],
    **_RSUB,
)(lambda self, other, alpha: _subtract(other, self, alpha))
schema = "aten::rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor"
pointwise(schema, _rsub, Promote.KEEP, 2, NUMERIC, plain=(1,), **_RSUB)

# fmt: off
# The names, function, promotion, dtypes, description, and whatever else `binary` is to be told.
Row: TypeAlias = tuple[str, Callable[..., Any], Promote, str, str, dict[str, Any]]
OF_TENSORS_OR_NUMBERS: list[Row] = [
    ("mul multiply", np.multiply, Promote.KEEP, EVERY, "`self * other`.", {"variants": _BOTH}),
    ("div divide true_divide", np.divide, Promote.TO_FLOAT, EVERY, "`self / other`.",
     {"variants": _BOTH}),
    ("floor_divide", _floor_divide, Promote.KEEP, REAL_NUMERIC,
     "`self // other`: the quotient, rounded down.",
     {"overloads": ("", "Scalar"), "variants": [in_place(renamed={"": "Tensor"}), OUT]}),
    ("remainder", _in_double(np.remainder, np.floor), Promote.KEEP, REAL_NUMERIC,
     "`self % other`: the remainder, with the sign of `other`.",
     {"overloads": ("Tensor", "Scalar", "Scalar_Tensor"), "widens": False}),
    ("fmod", _in_double(np.fmod, np.trunc), Promote.KEEP, REAL_NUMERIC,
     "The remainder, with the sign of `self`.", {"widens": False}),
    ("copysign", np.copysign, Promote.TO_FLOAT, REAL,
     "The magnitude of `self` with the sign of `other`.", {"variants": _BOTH}),
]
OF_TENSORS: list[Row] = [
    ("atan2 arctan2", arctan2, Promote.TO_FLOAT, REAL, "The angle of the point (other, self).", {}),
    ("hypot", np.hypot, Promote.KEEP, FLOATING, "The hypotenuse, given the two legs.", {}),
    ("gcd", np.gcd, Promote.KEEP, INTEGER, "The greatest common divisor.", {}),
    ("lcm", lambda x, y: np.abs(np.lcm(x, y)), Promote.KEEP, INTEGER,
     "The least common multiple.", {}),
    ("ldexp", _ldexp, Promote.TO_FLOAT, EVERY, "`self * 2 ** other`.",
     {"overloads": ["Tensor"], "variants": [in_place(renamed={"Tensor": ""}), _OUT]}),
    ("nextafter", np.nextafter, Promote.KEEP, FLOATING,
     "The next float after `self` in the direction of `other`.", {"widens": False}),
    ("heaviside", lambda x, values: np.where(x == 0, values, x > 0), Promote.KEEP, REAL,
     "0 where `self` is negative, `values` where it is zero, and 1 where it is positive.",
     {"operands": ("self", "values"), "check": require_same_dtype,
      "decomposition": lambda x, values: values.where(x == 0, x > 0)}),
    ("logaddexp", _logaddexp, Promote.KEEP, INEXACT,
     "`log(exp(self) + exp(other))`, without overflow.",
     {"variants": [OUT], "decomposition": _decomposed_logaddexp}),
    ("logaddexp2", np.logaddexp2, Promote.KEEP, FLOATING,
     "`log2(2 ** self + 2 ** other)`, without overflow.", {"variants": [OUT]}),
]
# fmt: on
for table, overloads in ((OF_TENSORS_OR_NUMBERS, ["Tensor", "Scalar"]), (OF_TENSORS, [""])):
    for names, combine, promote, kinds, doc, options in table:
        binary(names, combine, promote, kinds, doc, **{"overloads": overloads, **options})

_DIVISIONS = {
    None: Pointwise(np.divide, Promote.TO_FLOAT, 2),
    "floor": Pointwise(_floor_divide, Promote.KEEP, 2, REAL_NUMERIC),
    "trunc": Pointwise(_dividing(_divide_truncating), Promote.KEEP, 2, REAL_NUMERIC, widens=False),
}


def _division(rounding_mode: str | None) -> Pointwise:
    if rounding_mode not in _DIVISIONS:
        raise RuntimeError(f"rounding_mode is None, 'floor' or 'trunc', not {rounding_mode!r}")
    return _DIVISIONS[rounding_mode]


for kind in ("Tensor", "Scalar"):
    op(
        f"aten::div.{kind}_mode(Tensor self, {kind} other, *, str? rounding_mode) -> Tensor",
        doc="`self / other`, rounded down for 'floor' and towards zero for 'trunc'.",
        infer=lambda self, other, mode: _division(mode).infer(self, other),
        variants=[IN_PLACE, outs("out", renamed={"Tensor_mode": "out_mode"})],
        aliases=["divide"],
        traits=[Trait.POINTWISE],
    )(lambda self, other, mode: _division(mode)(self, other))

_OF_POWERS = (in_place(renamed={"Tensor_Tensor": "Tensor", "Tensor_Scalar": "Scalar"}), OUT)
for name, promote, doc in [
    ("pow", Promote.KEEP, "`self ** exponent`."),
    ("float_power", Promote.TO_DOUBLE, "`self ** exponent`, in double precision."),
]:
    for form, power, derived in [
        ("Tensor_Tensor(Tensor self, Tensor exponent)", _power, _OF_POWERS),
        ("Tensor_Scalar(Tensor self, Scalar exponent)", _power_of_number, _OF_POWERS),
        ("Scalar(Scalar self, Tensor exponent)", _power, (OUT,)),
    ]:
        check = _check_exponent if name == "pow" and power is _power_of_number else None
        schema = f"aten::{name}.{form} -> Tensor"
        pointwise(schema, power, promote, 2, check=check, variants=derived, doc=doc)


def _infer_complex(first: Any, second: Any) -> list[Type]:
    if first.dtype != second.dtype or first.dtype not in (FLOAT32, FLOAT64):
        raise RuntimeError(
            "both parts of a complex tensor must be float32, or both float64, "
            f"not {first.dtype} and {second.dtype}"
        )
    return [TensorType(np.promote_types(first.dtype, COMPLEX64), broadcast_shape([first, second]))]


@op(
    "aten::complex(Tensor real, Tensor imag) -> Tensor", infer=_infer_complex, variants=[UNCAST_OUT]
)
def from_parts(real: Array, imag: Array) -> Array:
    """Complex numbers from their real and imaginary parts."""
    type: Any = _infer_complex(real, imag)[0]
    result: Any = np.empty(type.shape, type.dtype)
    result.real, result.imag = real, imag
    return np.asarray(result)


@op("aten::polar(Tensor abs, Tensor angle) -> Tensor", infer=_infer_complex, variants=[UNCAST_OUT])
def polar(abs: Array, angle: Array) -> Array:
    """Complex numbers from their magnitudes and angles."""
    _infer_complex(abs, angle)
    return from_parts(abs * np.cos(angle), abs * np.sin(angle))
