"""The limits of the dtypes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minijit import dtypes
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


_HALF, _SINGLE, _DOUBLE = (_limits(np.finfo(f"float{bits}")) for bits in (16, 32, 64))


def finfo(type: DType = dtypes.FLOAT32) -> FloatInfo:
    """The limits of a floating-point dtype, or of the parts of a complex one."""
    if type in [dtypes.FLOAT32, dtypes.COMPLEX64]:
        return _SINGLE
    if type in [dtypes.FLOAT64, dtypes.COMPLEX128]:
        return _DOUBLE
    if type == dtypes.FLOAT16:
        return _HALF
    raise TypeError("`finfo` needs a floating-point dtype: use `iinfo` for integers")


def iinfo(type: DType) -> IntInfo:
    """The limits of an integer dtype."""
    if type == dtypes.UINT8:
        return IntInfo(8, 255, 0)
    signed = [dtypes.INT8, dtypes.INT16, dtypes.INT32, dtypes.INT64]
    if type not in signed:
        raise TypeError("`iinfo` needs an integer dtype: use `finfo` for floats")
    bits = 8 << signed.index(type)  # type: ignore[arg-type]
    lowest = -1 << (bits - 1)
    return IntInfo(bits, ~lowest, lowest)
