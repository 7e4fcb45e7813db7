"""`tan` and `arctan2` out of steps that numpy vectorises. Its own take an element at a time."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from minijit.dtypes import FLOAT32, INT32, Array
from minijit.operators.numerics.blockwise import blockwise, polynomial

_MANY = 8192  # elements, from which the further passes cost less than they save
_SIGN_BIT = -1 << 31


@blockwise
def _tan(x: Array) -> Any:
    return np.sin(x) / np.cos(x)


def tan(x: Array) -> Any:
    return _tan(x) if x.dtype == FLOAT32 and x.size >= _MANY else np.tan(x)


@functools.cache
def _arctan_coefficients() -> list[float]:
    """Those of P in atan(t) = t + t^3 P(t^2) for t up to 1, good to float32."""
    t = np.cos(np.linspace(0, math.pi / 2, 200, endpoint=False))
    return [float(c) for c in np.polyfit(t * t, (np.arctan(t) - t) / t**3, 7, w=t * t)[::-1]]


@blockwise
def _arctan2(y: Array, x: Array) -> Any:
    rise, run = np.abs(y), np.abs(x)
    slope = np.minimum(rise, run) / np.maximum(rise, run)
    square = slope * slope
    angle = polynomial(_arctan_coefficients(), square)
    angle *= square
    angle *= slope
    angle += slope
    # Reflections as arithmetic, because `where` is slow on choices that it cannot predict.
    for mirror, is_reflected in ((math.pi / 2, rise > run), (math.pi, np.signbit(x))):
        angle -= is_reflected.astype(FLOAT32) * mirror
        np.abs(angle, out=angle)
    angle.view(INT32)[...] |= y.view(INT32) & _SIGN_BIT
    if (unsettled := np.isnan(slope)).any():  # two zeros, two infinities, or NaN
        np.arctan2(y, x, out=angle, where=unsettled)
    return angle


def arctan2(y: Array, x: Array) -> Any:
    if y.dtype == FLOAT32 and max(y.size, x.size) >= _MANY:
        return _arctan2(*np.broadcast_arrays(y, x))
    return np.arctan2(y, x)
