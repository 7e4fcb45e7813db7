"""The classical orthogonal polynomials, each from its three-term recurrence."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import FLOAT64, INT64, Array
from minijit.operators.casting import REAL
from minijit.operators.pointwise import Promote, binary

# The polynomial of degree k + 1, from x, k, and those of degrees k and k - 1.
Step: TypeAlias = Callable[[Array, int, Array, Array], Any]

_MOST_STEPS = 256  # beyond this degree, a Chebyshev polynomial takes its closed form


def _evaluate(linear: Callable[[Array], Any], step: Step, shifted: bool, x: Array, n: Array) -> Any:
    """`linear` is the polynomial of degree 1. Those of negative degree are zero."""
    dtype = x.dtype
    x, degrees = np.broadcast_arrays(x.astype(FLOAT64), n.astype(INT64))
    x = 2 * x - 1 if shifted else x
    is_high = (degrees > _MOST_STEPS) & (step is _chebyshev)
    before, current = np.ones_like(x), linear(x)
    result = np.where(degrees == 0, before, 0)
    for k in range(1, int(degrees.max(initial=0, where=~is_high)) + 1):
        result = np.where(degrees >= k, current, result)
        if np.isnan(current).all():
            break
        before, current = current, step(x, k, current, before)
    if is_high.any():
        result = np.where(is_high, _closed_chebyshev(linear(x), x, degrees), result)
    return result.astype(dtype)


def _closed_chebyshev(linear: Array, x: Array, n: Array) -> Any:
    """Any of the four kinds, without the recurrence: `T(n) + (linear - x) * U(n - 1)`."""
    size, sign = np.abs(x), np.where((x < 0) & (n % 2 == 1), -1, 1)
    inside, outside = np.arccos(size), np.arccosh(size)
    first = np.where(size <= 1, np.cos(n * inside), np.cosh(n * outside))
    second = np.select(
        [size < 1, size == 1],
        [np.sin(n * inside) / np.sin(inside), n],
        np.sinh(n * outside) / np.sinh(outside),
    )
    result = sign * (first + (linear - x) * np.where(x < 0, -second, second))
    return np.where(np.isinf(result), np.nan, result)  # the recurrence subtracts infinities


def _chebyshev(x: Array, k: int, p: Array, q: Array) -> Any:
    return 2 * x * p - q


POLYNOMIALS: list[tuple[str, Callable[[Array], Any], Step]] = [
    ("chebyshev_polynomial_t", lambda x: x, _chebyshev),
    ("chebyshev_polynomial_u", lambda x: 2 * x, _chebyshev),
    ("chebyshev_polynomial_v", lambda x: 2 * x - 1, _chebyshev),
    ("chebyshev_polynomial_w", lambda x: 2 * x + 1, _chebyshev),
    ("hermite_polynomial_h", lambda x: 2 * x, lambda x, k, p, q: 2 * x * p - 2 * k * q),
    ("hermite_polynomial_he", lambda x: x, lambda x, k, p, q: x * p - k * q),
    (
        "laguerre_polynomial_l",
        lambda x: 1 - x,
        lambda x, k, p, q: ((2 * k + 1 - x) * p - k * q) / (k + 1),
    ),
    (
        "legendre_polynomial_p",
        lambda x: x,
        lambda x, k, p, q: ((2 * k + 1) * x * p - k * q) / (k + 1),
    ),
]
for name, linear, step in POLYNOMIALS:
    family, _, letter = name.title().split("_")
    for shifted in (False, True) if step is _chebyshev else (False,):
        argument = "2 * x - 1" if shifted else "x"
        binary(
            f"special_{'shifted_' if shifted else ''}{name}",
            functools.partial(_evaluate, linear, step, shifted),
            Promote.TO_FLOAT,
            REAL,
            f"The {family} polynomial {letter} of degree `n` at `{argument}`.",
            ("", "n_scalar", "x_scalar"),
            ("x", "n"),
        )
