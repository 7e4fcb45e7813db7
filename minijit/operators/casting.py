"""The dtypes that a kernel takes and gives, and the casts of tensors and numbers to them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64, Array, DType, Scalar

# Sets of dtypes, by numpy's letters for their kinds.
EVERY, NUMERIC, REAL, REAL_NUMERIC = "buifc", "uifc", "buif", "uif"
INTEGRAL, INTEGER, INEXACT, FLOATING = "bui", "ui", "fc", "f"

_LARGEST = {each: float(np.finfo(each).max) for each in (FLOAT16, FLOAT32)}


def require_kind(dtype: DType, kinds: str) -> None:
    if dtype.kind not in kinds:
        raise NotImplementedError(f"this operator does not take {dtype} tensors")


def require_same_dtype(first: Any, *others: Any) -> None:
    """Raise unless the tensors have one dtype. An absent tensor is passed over."""
    for other in others:
        if other is not None and other.dtype != first.dtype:
            raise RuntimeError(f"the dtypes must be equal, not {first.dtype} and {other.dtype}")


def chosen(code: int | None, default: DType) -> DType:
    """The dtype that an optional `dtype` argument asks for."""
    return default if code is None else dtypes.from_code(code)


def double(dtype: DType) -> DType:
    return np.promote_types(dtype, dtypes.FLOAT64)


def summed_dtype(dtype: DType, code: int | None = None) -> DType:
    return chosen(code, dtype if dtype.kind in "fc" else INT64)


def float_dtype(dtype: DType) -> DType:
    return dtype if dtype.kind in "fc" else FLOAT32


def real_dtype(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def cast(operand: Any, dtype: DType) -> Array:
    """A tensor or number as an array of `dtype`. A number that does not fit wraps around."""
    return np.asarray(operand).astype(dtype, copy=False)


def cast_operand(operand: Any, dtype: DType) -> Array:
    """As `cast`, but what was expanded stays so, and has no say in the layout of a result."""
    array = np.asarray(operand)
    if array.dtype == dtype or 0 not in array.strides:
        return array.astype(dtype, copy=False)
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return np.broadcast_to(distinct.astype(dtype), array.shape)


def castable(array: Array, dtype: DType) -> Array:
    """What is kept of `array` in a cast: numpy would warn of dropping an imaginary part."""
    return array.real if array.dtype.kind == "c" and dtype.kind not in "cb" else array


def converted(tensor: Array, dtype: DType) -> Array:
    """As `cast`, for a tensor that may be complex where `dtype` is not."""
    return tensor if tensor.dtype is dtype else castable(tensor, dtype).astype(dtype, copy=False)


def widened(tensor: Array) -> Array:
    """The tensor in the dtype that PyTorch does its arithmetic in: float32 for float16."""
    return tensor.astype(FLOAT32) if tensor.dtype == FLOAT16 else tensor


def cast_exactly(number: Scalar, dtype: DType) -> Array:
    """A number as a 0-d array of `dtype`, for the operators that refuse one that does not fit."""
    kind, fits = dtype.kind, True
    if isinstance(number, complex) and kind in REAL_NUMERIC:
        if number.imag:
            raise RuntimeError(f"the complex value {number} cannot be converted to {dtype}")
        number = number.real
    if kind == "f" and dtype != FLOAT64:
        fits = not _LARGEST[dtype] < abs(number) < math.inf
    elif kind in INTEGER:
        limits = np.iinfo(dtype)
        # PyTorch lets a negative integer wrap into an unsigned one.
        lowest = -limits.max if kind == "u" and isinstance(number, int) else limits.min
        fits = lowest <= number.real <= limits.max
    if not fits:
        raise RuntimeError(f"the value {number} cannot be converted to {dtype} without overflow")
    return cast(number, dtype)


def fill_value(value: Any, dtype: DType) -> Array:
    """A number, or a 0-d tensor that stands for one, as a 0-d array of `dtype`."""
    if type(value) is np.ndarray:
        if value.ndim:
            raise RuntimeError(f"the value must be 0-d, but has shape {list(value.shape)}")
        value = value.item()
    return cast_exactly(value, dtype)
