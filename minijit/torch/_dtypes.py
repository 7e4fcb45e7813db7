"""The limits of the dtypes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minijit.dtypes import (
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
)
from minijit.torch._types import DType


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    tiny: float


class IntInfo(NamedTuple):
    bits: int
    max: int
    min: int


def _limits(info: np.finfo[np.floating]) -> FloatInfo:
    eps, largest, tiny = float(info.eps), float(info.max), float(info.tiny)
    return FloatInfo(info.bits, eps, largest, -largest, 10.0**-info.precision, tiny, tiny)


_HALF, _SINGLE, _DOUBLE = (_limits(np.finfo(each)) for each in (FLOAT16, FLOAT32, FLOAT64))


def finfo(type: DType = FLOAT32) -> FloatInfo:
    """The limits of a floating-point dtype, or of the parts of a complex one."""
    if type in [FLOAT32, COMPLEX64]:
        return _SINGLE
    if type in [FLOAT64, COMPLEX128]:
        return _DOUBLE
    if type == FLOAT16:
        return _HALF
    raise TypeError("`finfo` needs a floating-point dtype: use `iinfo` for integers")


def iinfo(type: DType) -> IntInfo:
    """The limits of an integer dtype."""
    if type == UINT8:
        return IntInfo(8, 255, 0)
    for dtype, bits in [(INT8, 8), (INT16, 16), (INT32, 32), (INT64, 64)]:
        if type == dtype:
            lowest = -1 << (bits - 1)
            return IntInfo(bits, ~lowest, lowest)
    raise TypeError("`iinfo` needs an integer dtype: use `finfo` for floats")
