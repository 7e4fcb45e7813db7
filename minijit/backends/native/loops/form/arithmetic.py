"""Arithmetic that is composed of simpler operations. None of it can trap, whatever it is given."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

import numpy as np

from minijit.backends.native.loops.form.expressions import (
    TRUE,
    Expr,
    Operand,
    UnsupportedError,
    apply,
    constant,
    from_parts,
    make,
    polynomial,
    select,
    terms_of,
)
from minijit.dtypes import BOOL, FLOAT64, DType

# How each kind of reduction takes in an element. A "dot" is a short sum of products.
COMBINE = {"sum": "add", "dot": "add", "prod": "mul", "max": "maximum", "min": "minimum"}


def minimum(a: Expr, b: Operand) -> Expr:
    """The smaller, or NaN if either is."""
    return apply("minimum", a, b)


def maximum(a: Expr, b: Operand) -> Expr:
    """The larger, or NaN if either is."""
    return apply("maximum", a, b)


def clamp(x: Expr, low: Operand, high: Operand) -> Expr:
    return minimum(maximum(x, low), high)


def absolute(x: Expr) -> Expr:
    return apply("abs", x) if x.dtype.kind == "f" else select(x < 0, -x, x)


def is_nan(x: Expr) -> Expr:
    return x.differs(x)


def is_finite(x: Expr) -> Expr:
    if x.dtype.kind == "c":
        return is_finite(x.real) & is_finite(x.imag)
    return absolute(x) < math.inf if x.dtype.kind == "f" else TRUE


def every(conditions: Iterable[Expr]) -> Expr:
    return functools.reduce(Expr.__and__, conditions, TRUE)


def function(name: str, first: Expr, *others: Operand) -> Expr:
    """One of the runtime's vectorised functions."""
    return apply("math", first, *others, detail=name)


def libm(name: str, first: Expr, *others: Operand) -> Expr:
    """A function of the C library, which gives the very bits that Python's `math` does."""
    return apply("libm", first, *others, detail=name)


def sinh(x: Expr) -> Expr:
    less = function("expm1", absolute(x) * 0.5)
    inverse = 1 / (less + 1)
    return apply("copysign", less * (inverse + 1) * 0.5 * (less + 1 + inverse), x)


def cosh(x: Expr) -> Expr:
    root = function("exp", absolute(x) * 0.5)  # so that only a result that overflows does
    return root * 0.5 * root + 0.5 / root / root


def hypot(x: Expr, y: Expr) -> Expr:
    """`sqrt(x * x + y * y)`, where the squares neither overflow nor vanish."""
    is_infinite = absolute(x).equals(math.inf) | absolute(y).equals(math.inf)
    a, b = x.to(FLOAT64), y.to(FLOAT64)
    if x.dtype != FLOAT64:
        return select(is_infinite, math.inf, apply("sqrt", a * a + b * b).to(x.dtype))
    size = absolute(a) + absolute(b)
    scale, back = (
        select(size > 2.0**500, a.like(1 / factor), select(size < 2.0**-400, a.like(factor), 1))
        for factor in (2.0**600, 2.0**-600)
    )
    a, b = a * scale, b * scale
    return select(is_infinite, math.inf, apply("sqrt", a * a + b * b) * back)


def truncated_quotient(a: Expr, b: Operand) -> Expr:
    """Divide integers as C does, but avoid `a / 0` and `-2**63 / -1`, on which a CPU traps."""
    b = a.like(b)
    if a.dtype.kind != "i":
        return apply("quotient", a, maximum(b, 1))
    safe = select(b.equals(0) | b.equals(-1), 1, b)
    return select(b.equals(-1), -a, apply("quotient", a, safe))


def truncated_remainder(a: Expr, b: Expr) -> Expr:
    return function("fmod", a, b) if a.dtype.kind == "f" else a - truncated_quotient(a, b) * b


def _is_power_of_two(x: Expr) -> bool:
    return type(x.value) is int and x.value > 0 and x.value.bit_count() == 1


def _rounded_up(rest: Expr, divisor: Expr) -> Expr:
    """Whether truncating the quotient has moved it up, given the remainder that it left."""
    return rest.differs(0) & ((rest < 0) ^ (divisor < 0))


def floor_divide(a: Expr, b: Operand) -> Expr:
    """Python's `//`."""
    b = a.like(b)
    if _is_power_of_two(b):
        return apply("shift_right", a, b.value.bit_length() - 1)
    rest = truncated_remainder(a, b)
    correction = _rounded_up(rest, b).to(a.dtype)
    if a.dtype.kind != "f":
        return truncated_quotient(a, b) - correction
    nearly = (a - rest) / b - correction
    whole = apply("floor", nearly)
    whole = select(nearly - whole > 0.5, whole + 1, whole)
    signed = select(nearly.equals(0), apply("copysign", a.like(0), a / b), whole)
    return select(b.equals(0), a / b, signed)


def remainder(a: Expr, b: Expr) -> Expr:
    """Python's `%`."""
    if _is_power_of_two(b):
        return a & int(b.value - 1)
    rest = truncated_remainder(a, b)
    result = select(_rounded_up(rest, b), rest + b, rest)
    return apply("copysign", result, b) if a.dtype.kind == "f" else result


def ceil_divide(a: Expr, b: Operand) -> Expr:
    """Divide a size by a positive number, rounding up."""
    return apply("quotient", a + b - 1, maximum(a.like(b), 1))


def divide_sizes(total: Expr, part: Expr) -> Expr:
    """The quotient, as a polynomial if `part` can be seen to be a factor."""
    if len(divisor := terms_of(part)) == 1:
        ((factors, times),) = divisor.items()
        terms = {}
        for held, count in terms_of(total).items():
            rest = list(held)
            for factor in factors:
                if factor in rest:
                    rest.remove(factor)
            terms[tuple(rest)] = count // times
        if polynomial(terms) * part is total:
            return polynomial(terms)
    return truncated_quotient(total, part)


def shift(op: str, a: Expr, count: Expr) -> Expr:
    """`shift_left` or `shift_right`, where a count out of range shifts every bit out."""
    bits = a.dtype.itemsize * 8
    signs = op == "shift_right" and a.dtype.kind == "i"
    beyond = apply(op, a, bits - 1) if signs else a.like(0)
    return select((count >= 0) & (count < bits), apply(op, a, count & (bits - 1)), beyond)


def integer_power(x: Expr, exponent: int) -> Expr:
    if exponent < 2:
        return x if exponent else x.like(1)
    half = integer_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def identity(kind: str, dtype: DType) -> Expr:
    """What a reduction of nothing gives."""
    if kind not in ("max", "min"):
        return constant(int(kind == "prod"), dtype)
    if dtype == BOOL:
        return constant(kind == "min")
    if dtype.kind == "f":
        return constant(math.inf if kind == "min" else -math.inf, dtype)
    return constant(np.iinfo(dtype).max if kind == "min" else np.iinfo(dtype).min, dtype)


def reduce(kind: str, axis: Expr, body: Expr) -> Expr:
    """Combine the values that `body` takes along `axis`."""
    if body.dtype.kind != "c":
        return make("reduce", body.widened.dtype, (axis, body.widened), kind)
    if COMBINE[kind] != "add":
        raise UnsupportedError("native code only sums complex numbers")
    return from_parts(reduce(kind, axis, body.real), reduce(kind, axis, body.imag))
