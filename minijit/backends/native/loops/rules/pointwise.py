"""Operators that work element by element. Their own declarations say how dtypes are promoted."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit.backends.native.llvm import vector_math
from minijit.backends.native.loops.form import arithmetic
from minijit.backends.native.loops.form.arithmetic import (
    absolute,
    clamp,
    function,
    is_nan,
    maximum,
    minimum,
)
from minijit.backends.native.loops.form.expressions import FALSE, Expr, Operand, apply, select
from minijit.backends.native.loops.lowering.context import Context, example
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Tensor, UnsupportedError, require_dtype
from minijit.backends.native.loops.rules.numbers import BITWISE, COMPARISONS, only_element
from minijit.dtypes import BOOL, FLOAT64, DType
from minijit.operators.library.activations import SELU_ALPHA, SELU_SCALE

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
    """With a constant exponent, as the interpreter takes its short cuts."""
    known: float | None = exponent.value
    if x.dtype == BOOL or not (_is_float(x) or (known is not None and 0 <= known <= 64)):
        raise UnsupportedError("integers are raised only to small constant powers")
    if known in (0.5, -0.5):
        return apply("sqrt", x) if known == 0.5 else 1 / apply("sqrt", x)
    if known is not None and (not _is_float(x) or known in (-2, -1, 0, 1, 2, 3, 4)):
        raised: Expr = arithmetic.integer_power(x, abs(int(known)))
        return 1 / raised if known < 0 else raised
    return function("pow", x, exponent)


def _gelu(x: Expr, approximate: str) -> Expr:
    if approximate == "none":
        return (function("erf", x * math.sqrt(0.5)) + 1) * 0.5 * x
    scale = math.sqrt(2 / math.pi)
    return (function("tanh", (x * x * (0.044715 * scale) + scale) * x) + 1) * 0.5 * x


def _elu(x: Expr, alpha: Operand, scale: Operand, input_scale: Operand) -> Expr:
    return (function("expm1", minimum(x, 0) * input_scale) * alpha + maximum(x, 0)) * scale


def log_sigmoid(x: Expr) -> Expr:
    return minimum(x, 0) - function("log1p", function("exp", -absolute(x)))


def _mish(x: Expr) -> Expr:
    grown = function("exp", minimum(x, 30))
    grown *= grown + 2
    return x * (grown / (grown + 2))


def _lerp(start: Expr, end: Expr, weight: Expr) -> Expr:
    distance = end - start
    return select(absolute(weight) < 0.5, start + weight * distance, end - distance * (1 - weight))


def _logaddexp(x: Expr, y: Expr) -> Expr:
    gap = select(x.equals(y), 0, absolute(x - y))  # equal infinities have no difference
    return maximum(x, y) + function("log1p", function("exp", -gap))


def _logit(x: Expr, eps: Expr | None) -> Expr:
    x = x if eps is None else select(x < eps, eps, minimum(x, 1 - eps))
    return function("log", x / (1 - x))


def _atanh(x: Expr) -> Expr:
    size = absolute(x)
    return apply("copysign", function("log1p", (size + size) / (1 - size)) * 0.5, x)


def _hypot(x: Expr, y: Expr) -> Expr:
    if x.dtype == FLOAT64:
        return arithmetic.libm("hypot", x, y)
    a, b = x.to(FLOAT64), y.to(FLOAT64)  # where the squares neither overflow nor vanish
    is_infinite = absolute(x).equals(math.inf) | absolute(y).equals(math.inf)
    return select(is_infinite, math.inf, apply("sqrt", a * a + b * b).to(x.dtype))


def _sinh(x: Expr) -> Expr:
    less = function("expm1", absolute(x) * 0.5)
    inverse = 1 / (less + 1)
    return apply("copysign", less * (inverse + 1) * 0.5 * (less + 1 + inverse), x)


def _cosh(x: Expr) -> Expr:
    root = function("exp", absolute(x) * 0.5)  # so that only a result that overflows does
    return root * 0.5 * root + 0.5 / root / root


FORMULAS: dict[str, Formula] = {
    "add": lambda x, y, alpha: x + y * alpha,
    "sub subtract": lambda x, y, alpha: x - y * alpha,
    "rsub": lambda x, y, alpha: y - x * alpha,
    "mul multiply": lambda x, y: x * y,
    "div divide true_divide": lambda x, y: x / y,
    "pow": power,
    "neg negative": lambda x: -x,
    "abs absolute": absolute,
    "square": lambda x: x * x,
    "sqrt": lambda x: apply("sqrt", x),
    "rsqrt": lambda x: 1 / apply("sqrt", x),
    "reciprocal": lambda x: 1 / x,
    "floor": _rounding("floor"),
    "ceil": _rounding("ceil"),
    "trunc fix": _rounding("trunc"),
    "round": _rounding("roundeven"),
    "frac": lambda x: x - apply("trunc", x),
    "sign sgn": _sign,
    "copysign": lambda x, y: apply("copysign", x, y),
    "deg2rad": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "log10": lambda x: function("log", x) * (1 / math.log(10)),
    "exp2 special_exp2": lambda x: function("pow", x.like(2), x),
    "tan": lambda x: function("sin", x) / function("cos", x),
    "asin": lambda x: function("atan2", x, apply("sqrt", (1 - x) * (x + 1))),
    "acos": lambda x: function("atan2", apply("sqrt", (1 - x) * (x + 1)), x),
    "atan": lambda x: function("atan2", x, 1),
    "sinh": _sinh,
    "cosh": _cosh,
    "atanh": _atanh,
    "hypot": _hypot,
    "logaddexp": _logaddexp,
    "logit special_logit": _logit,
    "xlogy": lambda x, y: select(x.equals(0) & ~is_nan(y), 0, x * function("log", y)),
    "maximum max": maximum,
    "minimum min": minimum,
    "fmax": lambda x, y: select(is_nan(x) | (y > x), y, x),
    "fmin": lambda x, y: select(is_nan(x) | (y < x), y, x),
    "heaviside": lambda x, at_zero: select(x.equals(0), at_zero, (x > 0).to(x.dtype)),
    "lerp": _lerp,
    "addcmul": lambda x, a, b, value: x + a * value * b,
    "addcdiv": lambda x, a, b, value: x + a * value / b,
    "nan_to_num": _nan_to_num,
    "isnan": is_nan,
    "isinf": lambda x: absolute(x).equals(math.inf) if _is_float(x) else FALSE,
    "isfinite": arithmetic.is_finite,
    "logical_not": lambda x: x.equals(0),
    "bitwise_not": lambda x: ~x,
    "bitwise_left_shift __lshift__": lambda x, y: arithmetic.shift("shift_left", x, y),
    "bitwise_right_shift __rshift__": lambda x, y: arithmetic.shift("shift_right", x, y),
    "relu": lambda x: maximum(x, 0),
    "relu6": lambda x: clamp(x, 0, 6),
    "hardtanh": clamp,
    "gelu": _gelu,
    "silu": lambda x: x * function("sigmoid", x),
    "mish": _mish,
    "elu": _elu,
    "selu": lambda x: _elu(x, SELU_ALPHA, SELU_SCALE, 1),
    "celu": lambda x, alpha: _elu(x, alpha, 1, 1 / alpha),
    "leaky_relu": lambda x, slope: select(x > 0, x, x * slope),
    "hardsigmoid": lambda x: clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: clamp(x + 3, 0, 6) * x / 6,
    "threshold": lambda x, threshold, value: select(x <= threshold, value, x),
    "softplus": lambda x, beta, top: select(x * beta > top, x, log_sigmoid(-(x * beta)) / -beta),
    "log_sigmoid": log_sigmoid,
    "hardshrink": lambda x, lambd: select(absolute(x) <= lambd, 0, x),
    "softshrink": lambda x, lambd: x - clamp(x, -lambd, lambd),
    **COMPARISONS,
    **{f"bitwise_{name} __{name}__": combine for name, combine in BITWISE.items()},
}
for name, combine in BITWISE.items():
    FORMULAS[f"logical_{name}"] = lambda x, y, combine=combine: combine(x.to(BOOL), y.to(BOOL))
for name in vector_math.FUNCTIONS.keys() - {"pow", "fmod"}:  # which integers have too
    FORMULAS[name] = functools.partial(function, name)
# The C library has these, one element at a time. numpy's own loops are no quicker.
for name in ("asinh", "acosh", "erfc"):
    FORMULAS[name] = functools.partial(arithmetic.libm, name)

_DIVISIONS: dict[str, Formula] = {
    "floor_divide": arithmetic.floor_divide,
    "remainder": arithmetic.remainder,
    "fmod": arithmetic.truncated_remainder,
}
# These refuse some values of their settings, so the settings must be known.
_FUSSY = ("celu", "softshrink", "hardtanh", "threshold")


def _combined(context: Context, dtype: DType, formula: Formula, *operands: Any) -> Tensor:
    """`formula` of the operands as `dtype`."""
    require_dtype(dtype)
    return context.map(
        context.result_dtype(), lambda *each: formula(*(x.to(dtype) for x in each)), *operands
    )


def _declare(names: str, formula: Formula) -> None:
    @rule(names)
    def pointwise(context: Context, arguments: Sequence[Any]) -> Any:
        declared = context.call[0].pointwise
        if declared is None or not all(
            isinstance(a, Tensor | Expr | str | None) for a in arguments
        ):
            return NotImplemented
        operands, rest = arguments[: declared.arity], arguments[declared.arity :]
        context.probe()
        dtype = declared.promote.dtypes([example(each) for each in operands])[0]
        settings = [_setting(context, each, dtype) for each in rest]
        if context.name == "round" and settings:
            return NotImplemented
        if context.name in _DIVISIONS:
            _check_divisor(context, operands[1], dtype)
        chosen = formula
        if formula is power and isinstance(operands[1], Tensor):
            chosen = functools.partial(function, "pow")
        if formula is power and dtype.kind != "f":
            if isinstance(operands[1], Tensor):
                return NotImplemented
            power(operands[1].to(dtype), operands[1].to(dtype))  # refuses now, and not when read
        return _combined(context, dtype, lambda *each: chosen(*each, *settings), *operands)


def _setting(context: Context, value: Any, dtype: DType) -> Any:
    if not isinstance(value, Expr):
        return value
    if value.value is None and context.name in _FUSSY:
        raise UnsupportedError("its settings are not constants")
    return value.to(dtype) if value.value is not None else context.exactly(value, dtype)


def _check_divisor(context: Context, divisor: Tensor | Expr, dtype: DType) -> None:
    if dtype.kind == "f":
        return
    if isinstance(divisor, Tensor):
        context.check_all(lambda each: each.to(dtype).differs(0), divisor)
    else:
        context.check(divisor.to(dtype).differs(0))


for names, formula in {**FORMULAS, **_DIVISIONS}.items():
    _declare(names, formula)


def _truncated(x: Expr, y: Expr) -> Expr:
    return apply("trunc", x / y) if _is_float(x) else arithmetic.truncated_quotient(x, y)


@rule("div divide")
def divide(context: Context, self: Tensor, other: Tensor | Expr, rounding_mode: str | None) -> Any:
    dtype = context.result_dtype()
    _check_divisor(context, other, dtype)
    formula = {"floor": arithmetic.floor_divide, "trunc": _truncated}.get(rounding_mode or "")
    return _combined(context, dtype, formula or Expr.__truediv__, self, other)


def _operand(context: Context, value: Tensor | Expr, dtype: DType) -> Tensor | Expr:
    return context.exactly(value, dtype) if isinstance(value, Expr) else value


@rule("clamp clip clamp_min clamp_max")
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
