"""Functions of complex numbers, in terms of their parts. Infinities and NaNs are as in C."""

from __future__ import annotations

import math

import numpy as np

from minijit.backends.native.loops.form.arithmetic import (
    absolute,
    cosh,
    function,
    hypot,
    is_finite,
    sinh,
)
from minijit.backends.native.loops.form.expressions import Expr, apply, from_parts, select


def conjugate(z: Expr) -> Expr:
    return from_parts(z.real, -z.imag)


def magnitude(z: Expr) -> Expr:
    return hypot(z.real, z.imag)


def angle(z: Expr) -> Expr:
    return function("atan2", z.imag, z.real)


def sign(z: Expr) -> Expr:
    size = magnitude(z)
    return from_parts(*(select(size.equals(0), 0, part / size) for part in (z.real, z.imag)))


def exp(z: Expr) -> Expr:
    x, y = z.real, z.imag
    # Near overflow, the result may fit although its magnitude does not.
    is_huge = x > math.floor(math.log(np.finfo(x.dtype).max))
    size = function("exp", select(is_huge, x * 0.5, x))
    again = select(is_huge, size, 1)
    real, imag = (size * function(name, y) * again for name in ("cos", "sin"))
    is_limit = absolute(x).equals(math.inf) & ~is_finite(y)
    imag = select(is_limit & (x < 0), 0, imag)
    return from_parts(select(is_limit, size, real), select(y.equals(0), y, imag))


def sqrt(z: Expr) -> Expr:
    x, y = z.real, z.imag
    # Scaling keeps the sum from overflowing, and the digits of a tiny number.
    is_large = (absolute(x) > 1) | (absolute(y) > 1)
    scale, back = select(is_large, x.like(0.25), 2.0**40), select(is_large, x.like(2), 2.0**-20)
    larger = apply("sqrt", (absolute(x * scale) + hypot(x * scale, y * scale)) * 0.5) * back
    smaller = select(larger.equals(0), 0, absolute(y) / (larger * 2))
    is_infinite = absolute(y).equals(math.inf)
    real = select(is_infinite, math.inf, select(x < 0, smaller, larger))
    imag = select(is_infinite, math.inf, select(x < 0, larger, smaller))
    return from_parts(real, apply("copysign", imag, y))


def log(z: Expr) -> Expr:
    is_large = absolute(z.real) + absolute(z.imag) > 2.0**100  # its magnitude may overflow
    scale, lost = (
        select(is_large, z.real.like(0.5), 1),
        select(is_large, z.real.like(math.log(2)), 0),
    )
    return from_parts(function("log", hypot(z.real * scale, z.imag * scale)) + lost, angle(z))


def is_moderate(z: Expr) -> Expr:
    """Whether the functions below are right for it: nothing in them overflows."""
    return (absolute(z.real) < 40) & (absolute(z.imag) < 40)


def sin(z: Expr) -> Expr:
    x, y = z.real, z.imag
    return from_parts(function("sin", x) * cosh(y), function("cos", x) * sinh(y))


def cos(z: Expr) -> Expr:
    x, y = z.real, z.imag
    return from_parts(function("cos", x) * cosh(y), -function("sin", x) * sinh(y))


def tanh(z: Expr) -> Expr:
    rising, cosine = sinh(z.real), function("cos", z.imag)
    size = rising * rising + cosine * cosine
    return from_parts(rising * cosh(z.real) / size, function("sin", z.imag) * cosine / size)
