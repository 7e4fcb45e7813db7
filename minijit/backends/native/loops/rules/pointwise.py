"""Operators that work element by element. Their own declarations say how dtypes are promoted."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.backends.native.llvm import vector_math
from minijit.backends.native.loops.form import arithmetic, complexes
from minijit.backends.native.loops.form.arithmetic import (
    absolute,
    function,
    is_nan,
    maximum,
    minimum,
)
from minijit.backends.native.loops.form.expressions import FALSE, Expr, apply, select
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Tensor, UnsupportedError
from minijit.backends.native.loops.rules.numbers import BITWISE, COMPARISONS, only_element
from minijit.dtypes import BOOL, FLOAT16, FLOAT32, DType

Formula = Callable[..., Expr]


def _is_float(x: Expr) -> bool:
    return x.dtype.kind == "f"


def _rounding(op: str) -> Formula:
    return lambda x: apply(op, x) if _is_float(x) else x


def _sign(x: Expr) -> Expr:
    return x if x.dtype == BOOL else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def _nan_to_num(x: Expr, nan: Expr | None, high: Expr | None, low: Expr | None) -> Expr:
    if not _is_float(x):
        return x
    largest = float(np.finfo(x.dtype).max)
    finite = select(x.equals(-math.inf), -largest if low is None else low, x)
    finite = select(x.equals(math.inf), largest if high is None else high, finite)
    return select(is_nan(x), 0 if nan is None else nan, finite)


def power(x: Expr, exponent: Expr) -> Expr:
    """`x ** exponent`, with the interpreter's short cuts for some constant exponents."""
    known: float | None = exponent.value
    if x.dtype == BOOL or not (_is_float(x) or (known is not None and 0 <= known <= 64)):
        raise UnsupportedError("integers are raised only to small constant powers")
    if known in (0.5, -0.5):
        return apply("sqrt", x) if known == 0.5 else 1 / apply("sqrt", x)
    if known is not None and (not _is_float(x) or known in (-2, -1, 0, 1, 2, 3, 4)):
        raised: Expr = arithmetic.integer_power(x, abs(int(known)))
        return 1 / raised if known < 0 else raised
    return function("pow", x, exponent)


def _atanh(x: Expr) -> Expr:
    size = absolute(x)
    return apply("copysign", function("log1p", (size + size) / (1 - size)) * 0.5, x)


FORMULAS: dict[str, Formula] = {
    "add": lambda x, y, alpha: x + y * alpha,
    "sub": lambda x, y, alpha: x - y * alpha,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "neg": lambda x: -x,
    "abs": absolute,
    "square": lambda x: x * x,
    "sqrt": lambda x: apply("sqrt", x),
    "rsqrt": lambda x: 1 / apply("sqrt", x),
    "reciprocal": lambda x: 1 / x,
    "floor": _rounding("floor"),
    "ceil": _rounding("ceil"),
    "trunc": _rounding("trunc"),
    "sign": _sign,
    "sgn": _sign,
    "copysign": lambda x, y: apply("copysign", x, y),
    "log10": lambda x: function("log", x) * (1 / math.log(10)),
    "exp2": lambda x: function("pow", x.like(2), x),
    "tan": lambda x: function("sin", x) / function("cos", x),
    "asin": lambda x: function("atan2", x, apply("sqrt", (1 - x) * (x + 1))),
    "acos": lambda x: function("atan2", apply("sqrt", (1 - x) * (x + 1)), x),
    "atan": lambda x: function("atan2", x, 1),
    "sinh": arithmetic.sinh,
    "cosh": arithmetic.cosh,
    "atanh": _atanh,
    "hypot": arithmetic.hypot,
    "angle": lambda x: select(is_nan(x), x, select(x < 0, x.like(math.pi), 0)),
    "maximum": maximum,
    "minimum": minimum,
    "fmax": lambda x, y: select(is_nan(x) | (y > x), y, x),
    "fmin": lambda x, y: select(is_nan(x) | (y < x), y, x),
    "nan_to_num": _nan_to_num,
    "isnan": is_nan,
    "isinf": lambda x: absolute(x).equals(math.inf) if _is_float(x) else FALSE,
    "isfinite": arithmetic.is_finite,
    "logical_not": lambda x: x.equals(0),
    "bitwise_not": lambda x: ~x,
    "bitwise_left_shift": lambda x, y: arithmetic.shift("shift_left", x, y),
    "bitwise_right_shift": lambda x, y: arithmetic.shift("shift_right", x, y),
    "relu": lambda x: maximum(x, 0),
    **COMPARISONS,
    **{f"bitwise_{name}": combine for name, combine in BITWISE.items()},
}
for name, combine in BITWISE.items():
    FORMULAS[f"logical_{name}"] = lambda x, y, combine=combine: combine(x.to(BOOL), y.to(BOOL))
for name in vector_math.FUNCTIONS.keys() - {"pow", "fmod"}:  # which integers have too
    FORMULAS[name] = functools.partial(function, name)
# The C library has these, one element at a time. numpy's own loops are no quicker.
for name in ("asinh", "acosh", "erfc"):
    FORMULAS[name] = functools.partial(arithmetic.libm, name)

_SAME_FOR_COMPLEX = "add sub mul div neg square reciprocal eq ne isnan isfinite logical_not"
_COMPLEX_FORMULAS: dict[str, Formula] = {
    **{name: FORMULAS[name] for name in _SAME_FOR_COMPLEX.split()},
    "abs": complexes.magnitude,
    "angle": complexes.angle,
    "sgn": complexes.sign,
    "exp": complexes.exp,
    "sqrt": complexes.sqrt,
    "log": complexes.log,
}
_FOR_MODERATE_COMPLEX = {"sin": complexes.sin, "cos": complexes.cos, "tanh": complexes.tanh}


def _combined(context: Context, dtype: DType, formula: Formula, *operands: Any) -> Tensor:
    """`formula` of the operands as `dtype`."""
    return context.map(
        context.result_dtype(), lambda *each: formula(*(x.to(dtype) for x in each)), *operands
    )


def by_formula(context: Context, arguments: Sequence[Any], *, formula: Formula) -> Any:
    """The rule for each of `FORMULAS`, which takes the operands and then the settings."""
    declared = context.call[0].pointwise
    if declared is None or not all(isinstance(each, Tensor | Expr | None) for each in arguments):
        return NotImplemented
    dtype = context.common_dtype()
    if dtype.kind == "c":
        formula = _complex_formula(context, arguments[0])
    settings = [_setting(context, each, dtype) for each in arguments[declared.arity :]]
    operands = arguments[: declared.arity]
    return _combined(context, dtype, lambda *each: formula(*each, *settings), *operands)


def _complex_formula(context: Context, first: Tensor) -> Formula:
    name = context.call[0].canonical.removeprefix("aten::")
    if name in _FOR_MODERATE_COMPLEX:
        context.check_all(complexes.is_moderate, first)
        return _FOR_MODERATE_COMPLEX[name]
    if name not in _COMPLEX_FORMULAS:
        raise UnsupportedError("native code does not have it for complex numbers")
    return _COMPLEX_FORMULAS[name]


def _setting(context: Context, value: Expr | None, dtype: DType) -> Expr | None:
    if value is None:
        return None
    return value.to(dtype) if value.value is not None else context.exactly(value, dtype)


for name, formula in FORMULAS.items():
    rule(name, formula=formula)(by_formula)


@rule("round")
def round_(context: Context, self: Tensor, decimals: int = 0) -> Any:
    if decimals or self.dtype.kind == "c":
        return NotImplemented
    return _combined(context, self.dtype, _rounding("roundeven"), self)


@rule("pow")
def pow_(context: Context, self: Tensor | Expr, exponent: Tensor | Expr) -> Any:
    dtype = context.common_dtype()
    if dtype.kind == "c":
        return _complex_power(context, context.cast(self, dtype), context.cast(exponent, dtype))
    if isinstance(exponent, Expr):
        power(exponent.to(dtype), exponent.to(dtype))  # refuses now, and not when it is read
        return _combined(context, dtype, power, self, exponent)
    if dtype.kind == "f":
        return _combined(context, dtype, functools.partial(function, "pow"), self, exponent)
    if dtype == BOOL:
        return NotImplemented
    context.check_all(lambda n: (n.to(dtype) >= 0) & (n.to(dtype) < 64), exponent)
    return _combined(context, dtype, _by_squaring, self, exponent)


def _by_squaring(x: Expr, exponent: Expr) -> Expr:
    result = x.like(1)
    for bit in range(6):
        result, x = select((exponent & (1 << bit)).differs(0), result * x, result), x * x
    return result


def _complex_power(context: Context, base: Tensor, exponent: Tensor) -> Tensor:
    known = context.any_element(exponent)[1].value
    if known in range(2, 17):
        count = int(known.real)
        return context.map(
            base.dtype, lambda z, _: arithmetic.integer_power(z, count), base, exponent
        )
    logs = context.map(base.dtype, lambda z, y: complexes.log(z) * y, base, exponent)
    context.check_all(complexes.is_moderate, logs)  # which a base of zero is not
    return context.map(base.dtype, complexes.exp, logs)


@rule("floor_divide", formula=arithmetic.floor_divide)
@rule("remainder", formula=arithmetic.remainder)
@rule("fmod", formula=arithmetic.truncated_remainder)
def division(
    context: Context, self: Tensor | Expr, other: Tensor | Expr, *, formula: Formula
) -> Tensor:
    dtype = context.common_dtype()
    _check_divisor(context, other, dtype)
    return _combined(context, dtype, formula, self, other)


def _check_divisor(context: Context, divisor: Tensor | Expr, dtype: DType) -> None:
    if dtype.kind in "fc":
        return
    if isinstance(divisor, Tensor):
        context.check_all(lambda each: each.to(dtype).differs(0), divisor)
    else:
        context.check(divisor.to(dtype).differs(0))


def _truncated(x: Expr, y: Expr) -> Expr:
    return (
        apply("trunc", (x / y).to(x.dtype)) if _is_float(x) else arithmetic.truncated_quotient(x, y)
    )


@rule("div")
def divide(context: Context, self: Tensor, other: Tensor | Expr, rounding_mode: str | None) -> Any:
    dtype = context.result_dtype()
    if dtype == FLOAT16 and rounding_mode != "trunc":
        dtype = FLOAT32
    _check_divisor(context, other, dtype)
    formula = {"floor": arithmetic.floor_divide, "trunc": _truncated}.get(rounding_mode or "")
    return _combined(context, dtype, formula or Expr.__truediv__, self, other)


def _operand(context: Context, value: Tensor | Expr, dtype: DType) -> Tensor | Expr:
    return context.exactly(value, dtype) if isinstance(value, Expr) else value


@rule("clamp clamp_min clamp_max")
def clip(
    context: Context,
    self: Tensor,
    min: Tensor | Expr | None = None,
    max: Tensor | Expr | None = None,
) -> Tensor:
    dtype, result = context.result_dtype(), self
    for bound, limit in ((min, maximum), (max, minimum)):
        if bound is not None:
            result = _combined(context, dtype, limit, result, _operand(context, bound, dtype))
    return result


@rule("where")
def where(context: Context, condition: Tensor, self: Tensor | Expr, other: Tensor | Expr) -> Tensor:
    dtype = context.result_dtype()
    operands = [_operand(context, each, dtype) for each in (self, other)]
    return context.map(
        dtype,
        lambda mask, x, y: select(mask.to(BOOL), x.to(dtype), y.to(dtype)),
        condition,
        *operands,
    )


def fill_value(context: Context, value: Tensor | Expr, dtype: DType) -> Expr:
    if isinstance(value, Tensor):
        if value.ndim:
            raise UnsupportedError("the value to fill with has dimensions")
        if value.dtype == dtype:
            return context.number(value)
        value = only_element(context, value)
    return context.exactly(value, dtype)


@rule("masked_fill")
def masked_fill(context: Context, self: Tensor, mask: Tensor, value: Tensor | Expr) -> Tensor:
    dtype = context.result_dtype()
    sizes, filler = context.broadcast([self.sizes, mask.sizes]), fill_value(context, value, dtype)
    old, is_masked = self.reader(), mask.reader()
    return context.define(dtype, sizes, lambda at: select(is_masked(at), filler, old(at)))


@rule("masked_fill_")
def masked_fill_(context: Context, self: Tensor, mask: Tensor, value: Tensor | Expr) -> Tensor:
    dtype = context.result_dtype()
    context.stretch(mask, self.sizes)
    for each in (mask, value):
        if isinstance(each, Tensor):
            context.refuse_overlap(self, each)
    context.write_where(self, mask.reader(), fill_value(context, value, dtype))
    return self
