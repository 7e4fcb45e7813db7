"""PyTorch's element types on numpy: their codes, their names, and how they combine."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, DType]
Scalar: TypeAlias = bool | int | float | complex

BOOL: DType = np.dtype(np.bool_)
UINT8: DType = np.dtype(np.uint8)
INT8: DType = np.dtype(np.int8)
INT16: DType = np.dtype(np.int16)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)


class ScalarType(NamedTuple):
    code: int  # what a graph holds
    title: str  # as graph text and storages spell it
    names: tuple[str, ...]  # as `torch.NAME` spells it
    dtype: DType | None  # None where minijit has no such tensors


SCALAR_TYPES = (
    ScalarType(0, "Byte", ("uint8",), UINT8),
    ScalarType(1, "Char", ("int8",), INT8),
    ScalarType(2, "Short", ("int16", "short"), INT16),
    ScalarType(3, "Int", ("int32", "int"), INT32),
    ScalarType(4, "Long", ("int64", "long"), INT64),
    ScalarType(5, "Half", ("float16", "half"), FLOAT16),
    ScalarType(6, "Float", ("float32", "float"), FLOAT32),
    ScalarType(7, "Double", ("float64", "double"), FLOAT64),
    ScalarType(8, "ComplexHalf", ("complex32", "chalf"), None),
    ScalarType(9, "ComplexFloat", ("complex64", "cfloat"), COMPLEX64),
    ScalarType(10, "ComplexDouble", ("complex128", "cdouble"), COMPLEX128),
    ScalarType(11, "Bool", ("bool",), BOOL),
    ScalarType(12, "QInt8", ("qint8",), None),
    ScalarType(13, "QUInt8", ("quint8",), None),
    ScalarType(14, "QInt32", ("qint32",), None),
    ScalarType(15, "BFloat16", ("bfloat16",), None),
    ScalarType(23, "Float8_e5m2", ("float8_e5m2",), None),
    ScalarType(24, "Float8_e4m3fn", ("float8_e4m3fn",), None),
    ScalarType(27, "UInt16", ("uint16",), None),
    ScalarType(28, "UInt32", ("uint32",), None),
    ScalarType(29, "UInt64", ("uint64",), None),
)
BY_CODE = {each.code: each for each in SCALAR_TYPES}
BY_DTYPE = {each.dtype: each for each in SCALAR_TYPES if each.dtype is not None}
TENSOR_CLASSES = {f"{each.title}Tensor": each.code for each in BY_DTYPE.values()}  # "LongTensor"

LAYOUTS = {"strided": 0, "sparse_coo": 1, "sparse_csr": 2, "sparse_csc": 4}
MEMORY_FORMATS = {
    "contiguous_format": 0,
    "preserve_format": 1,
    "channels_last": 2,
    "channels_last_3d": 3,
}
# Every `torch.NAME` that is an int in a graph.
NAMED_CODES = {
    **{name: each.code for each in SCALAR_TYPES for name in each.names},
    **LAYOUTS,
    **MEMORY_FORMATS,
}


def from_code(code: int) -> DType:
    found = BY_CODE.get(code)
    if found is None:
        raise RuntimeError(f"{code} is not the code of a dtype")
    if found.dtype is None:
        raise RuntimeError(f"minijit has no tensors of dtype torch.{found.names[0]}")
    return found.dtype


def to_code(dtype: DType) -> int:
    return BY_DTYPE[dtype].code


_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
# What a Python number counts as, when nothing else decides.
NUMBER_DTYPES: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT32, complex: COMPLEX64}


def category(dtype: DType) -> int:
    """0 for bool, 1 for integers, 2 for floats and 3 for complex numbers."""
    return _CATEGORIES[dtype.kind]


def can_cast(source: DType, target: DType) -> bool:
    """Whether a result of dtype `source` may be written into a tensor of dtype `target`."""
    return category(source) <= category(target)


@functools.cache
def promote_types(first: DType, second: DType) -> DType:
    """The dtype of an operation between two tensors that both have dimensions."""
    low, high = sorted((first, second), key=category)
    # numpy would widen the float until it held the integer exactly.
    return high if category(low) < 2 <= category(high) else np.promote_types(low, high)


def result_type(operands: Iterable[Any]) -> DType:
    """The dtype in which PyTorch combines tensors and numbers.

    A tensor is anything with `dtype` and `ndim`, so inference can pass types. Tensors with
    dimensions outrank 0-d ones, which outrank numbers; a lower rank counts only if it is of a
    higher category.
    """
    ranks: list[DType | None] = [None, None, None]
    for operand in operands:
        dtype, rank = NUMBER_DTYPES.get(type(operand)), 2
        if dtype is None:
            dtype, rank = operand.dtype, 0 if operand.ndim else 1
        held = ranks[rank]
        ranks[rank] = dtype if held is None or held is dtype else promote_types(held, dtype)
    result = _outrank(ranks[0], _outrank(ranks[1], ranks[2]))
    assert result is not None
    return result


def _outrank(high: DType | None, low: DType | None) -> DType | None:
    if high is None or low is None:
        return low if high is None else high
    if category(low) <= category(high):
        return high
    return np.promote_types(high, COMPLEX64) if high.kind == "f" else low


def code_of(value: Any) -> int | None:
    """The int that a graph holds for numpy's or PyTorch's dtype, layout or memory format."""
    if any(is_pytorch(value, name) for name in ("dtype", "layout", "memory_format")):
        return NAMED_CODES.get(str(value).removeprefix("torch."))
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        found = BY_DTYPE.get(np.dtype(value))
        return found.code if found else None
    return None


def is_pytorch(value: Any, class_name: str) -> bool:
    return (value.__class__.__module__, value.__class__.__name__) == ("torch", class_name)
