"""The error function and its kin, in numpy alone.

The polynomials are fitted to `math.erf` and `math.erfc` when they are first needed, which takes
a millisecond. Arguments and results are float32 or float64.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from minijit.dtypes import FLOAT32, FLOAT64, Array
from minijit.operators.numerics.blockwise import blockwise, polynomial

_SATURATED = 4.0  # from here on erf is 1 in float32
_CENTRE = 3.75  # (x - _CENTRE) / (x + _CENTRE) maps the positive axis onto (-1, 1)
_SERIES = [
    2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(13)
]


@functools.cache
def _tanh_coefficients() -> list[float]:
    """Those of P in erf(x) = tanh(x P(x^2)), good to float32."""
    x = np.linspace(0.005, _SATURATED, 400)
    exact, rest = (np.array([f(each) for each in x]) for f in (math.erf, math.erfc))
    # How much an error in P changes the result. The floor keeps the tail from bending back.
    weight = np.maximum(x * rest * (1 + exact) / exact, 1e-6)
    wanted = np.log1p(2 * exact / rest) / (2 * x)
    return [float(c) for c in np.polyfit(x * x, wanted, 6, w=weight)[::-1]]


def _exact_erfcx(x: float) -> float:
    if x < 2:
        return math.exp(x * x) * math.erfc(x)
    fraction = x
    for n in range(120, 0, -1):
        fraction = x + n / 2 / fraction
    return 1 / (math.sqrt(math.pi) * fraction)


@functools.cache
def _erfcx_coefficients(degree: int) -> list[float]:
    """Those of (1 + 2x) erfcx(x), which hardly varies, in the mapped variable."""
    from numpy.polynomial import chebyshev

    t = chebyshev.chebpts1(4 * degree)
    values = [(1 + 2 * x) * _exact_erfcx(x) for x in _CENTRE * (1 + t) / (1 - t)]
    return [float(c) for c in chebyshev.cheb2poly(chebyshev.chebfit(t, values, degree))]


def _positive_erfcx(x: Array) -> Array:
    coefficients = _erfcx_coefficients(10 if x.dtype == FLOAT32 else 23)
    result = polynomial(coefficients, 1 - 2 * _CENTRE / (x + _CENTRE))
    result *= 0.5
    result /= x + 0.5
    return result


def _gaussian(x: Array) -> Array:
    """exp(-x^2) for x >= 0. Split, because exp magnifies the rounding of the square."""
    x = np.minimum(x, 30)
    head = np.rint(x * 64) / 64
    result: Array = np.exp(-head * head) * np.exp((head - x) * (head + x))
    return result


@blockwise
def erf(x: Array) -> Array:
    if x.dtype == FLOAT32:
        square = x * x
        np.minimum(square, _SATURATED**2, out=square)
        inner = polynomial(_tanh_coefficients(), square)
        inner *= x
        return np.tanh(inner, out=inner)
    size = np.abs(x)
    far = np.copysign(1 - _positive_erfcx(size) * np.exp(-x * x), x)
    return np.where(size < 0.5, x * polynomial(_SERIES, x * x), far)


@blockwise
def erfc(x: Array) -> Array:
    size = np.abs(x)
    tail = _positive_erfcx(size) * _gaussian(size)
    tail[size == 0] = 1
    return np.where(x < 0, 2 - tail, tail)


@blockwise
def erfcx(x: Array) -> Array:
    size = np.abs(x)
    tail = _positive_erfcx(size)
    return np.where(x < 0, 2 / _gaussian(size) - tail, tail)


@blockwise
def erfinv(y: Array) -> Array:
    size = np.abs(y).astype(FLOAT64)
    return np.copysign(_invert(size, 1 - size), y).astype(y.dtype)


@blockwise
def ndtri(p: Array) -> Array:
    wide = p.astype(FLOAT64)
    size = _invert(np.abs(2 * wide - 1), 2 * np.minimum(wide, 1 - wide))
    return np.asarray(np.copysign(size * math.sqrt(2), wide - 0.5), p.dtype)


def _invert(value: Array, rest: Array) -> Array:
    """The x >= 0 with erf(x) = value and erfc(x) = rest, from whichever is the more exact."""
    central = value < 0.5
    log_rest = np.log(rest)
    # A closed-form guess within 1%, then Newton's method on log(erfc), which is nearly straight.
    spread = np.where(central, -np.log1p(-value * value), -log_rest - np.log1p(value))
    shift = 2 / (math.pi * 0.147) - spread / 2
    x = np.sqrt(np.maximum(np.sqrt(shift * shift + spread / 0.147) - shift, 0))
    for _ in range(3):
        scaled = _positive_erfcx(x)
        near = (value - x * polynomial(_SERIES, x * x)) * np.exp(x * x)
        far = (np.log(scaled) - x * x - log_rest) * scaled
        x = x + np.where(central, near, far) * (math.sqrt(math.pi) / 2)
    return np.where(rest == 0, math.inf, x)
