"""How elements lie in memory: copies in PyTorch's layouts, and views made from strides.

Layout is part of an operator's meaning, since `view` fails and `reshape` copies on some.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators.casting import castable

CONTIGUOUS = dtypes.MEMORY_FORMATS["contiguous_format"]
PRESERVE = dtypes.MEMORY_FORMATS["preserve_format"]
CHANNELS_LAST_ORDERS = {
    dtypes.MEMORY_FORMATS["channels_last"]: (0, 2, 3, 1),
    dtypes.MEMORY_FORMATS["channels_last_3d"]: (0, 2, 3, 4, 1),
}


def contiguous(array: Any) -> Array:
    """The array itself or a copy, in C order. `np.ascontiguousarray` would make 0-d into 1-d."""
    return np.asarray(array, order="C")


def memory_order(array: Array, memory_format: int | None) -> Sequence[int]:
    """The dimensions of a copy of `array` in that format, from the slowest to the fastest."""
    if memory_format == CONTIGUOUS:
        return range(array.ndim)
    if memory_format is None or memory_format == PRESERVE:
        # An expanded dimension keeps its place. numpy's order "K" would make it the fastest.
        placed = [dim for dim, stride in enumerate(array.strides) if stride]
        moved = dict(zip(placed, sorted(placed, key=lambda dim: -abs(array.strides[dim]))))
        return [moved.get(dim, dim) for dim in range(array.ndim)]
    if memory_format not in CHANNELS_LAST_ORDERS:
        raise RuntimeError(f"{memory_format} is not the code of a memory format")
    order = CHANNELS_LAST_ORDERS[memory_format]
    if array.ndim != len(order):
        raise RuntimeError(
            f"that channels-last format needs {len(order)} dimensions, "
            f"but the shape is {list(array.shape)}"
        )
    return order


def copied(array: Array, dtype: DType | None = None, memory_format: int | None = None) -> Array:
    """A copy in fresh memory, by default with the same dtype and order of dimensions."""
    if dtype is None:
        dtype = array.dtype
    else:
        array = castable(array, dtype)
    if memory_format == CONTIGUOUS or (memory_format is None and array.flags.c_contiguous):
        return array.astype(dtype, order="C")
    order = memory_order(array, memory_format)
    back = sorted(range(array.ndim), key=order.__getitem__)
    return array.transpose(order).astype(dtype, order="C").transpose(back)


def uninitialised(size: Sequence[int], dtype: DType, memory_format: int | None) -> Array:
    """Fresh memory, in C order unless the channels are to come last."""
    result = np.empty(size, dtype)
    return result if memory_format not in CHANNELS_LAST_ORDERS else reread(result, memory_format)


def uninitialised_like(array: Array, dtype: DType) -> Array:
    """Fresh memory, in the layout of a copy of `array`."""
    if array.flags.c_contiguous:
        return np.empty(array.shape, dtype)
    order = memory_order(array, PRESERVE)
    return np.empty([array.shape[dim] for dim in order], dtype).transpose(np.argsort(order))


def reread(dense: Array, memory_format: int | None) -> Array:
    """The memory of a contiguous array, read as if it had been in that format."""
    order = memory_order(dense, memory_format)
    return dense.reshape([dense.shape[dim] for dim in order]).transpose(np.argsort(order))


def is_dense(array: Array) -> bool:
    """Whether the elements fill their memory exactly once, in some order of dimensions."""
    return bool(array.transpose(np.argsort(array.strides)).flags.f_contiguous)


def like_first(result: Array, first: Any) -> Array:
    """A pointwise result in the layout of its first operand.

    Where the operands' layouts differ, numpy chooses C order and PyTorch that of the first.
    """
    if type(first) is not np.ndarray or first.ndim < 2 or first.shape != result.shape:
        return result
    moving = [dim for dim, size in enumerate(first.shape) if size > 1]
    wanted, found = (
        sorted(moving, key=lambda dim: -abs(each.strides[dim])) for each in (first, result)
    )
    if wanted == found or not result.size or not all(first.strides[dim] for dim in moving):
        return result
    order = [*wanted, *(dim for dim in range(first.ndim) if dim not in moving)]
    return result.transpose(order).copy().transpose(np.argsort(order))


def looks_channels_last(tensor: Any) -> bool:
    """Whether PyTorch would take it for images whose channels lie side by side."""
    shape, strides = tensor.shape, tensor.strides
    if len(shape) != 4 or shape[1] < 2 or shape[2] * shape[3] < 2 or not strides[1]:
        return False
    dims = [dim for dim in (1, 3, 2, 0) if shape[dim] > 1]
    return all(abs(strides[a]) * shape[a] <= abs(strides[b]) for a, b in itertools.pairwise(dims))


def as_images(result: Array, *sources: Array) -> Array:
    """Operators on images give channels-last results if one of their sources looks so."""
    if any(map(looks_channels_last, sources)):
        return contiguous(result.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
    return contiguous(result)


def strided(array: Array, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """A view that starts where `array` does, and is as writable. The caller checks the bounds."""
    if array.flags.c_contiguous and array.size:
        return np.ndarray(shape, array.dtype, array, 0, strides)  # several times quicker
    return np.lib.stride_tricks.as_strided(array, shape, strides)


def expanded(array: Array, shape: Sequence[int]) -> Array:
    """A broadcast view, which unlike numpy's can be written through. A size of -1 is kept."""
    extra = len(shape) - array.ndim
    sizes, strides = list(shape), [0] * len(shape)
    fits = extra >= 0
    if fits:
        for dim, (size, stride) in enumerate(zip(array.shape, array.strides), extra):
            if sizes[dim] == size or sizes[dim] == -1:
                sizes[dim], strides[dim] = size, stride
            elif size != 1:
                fits = False
    if not fits or (sizes and min(sizes) < 0):
        raise RuntimeError(f"shape {list(array.shape)} cannot be expanded to {list(shape)}")
    return strided(array, sizes, strides)


def element_strides(array: Array) -> list[int]:
    """Strides in elements. Where a stride is never stepped along, it is the one PyTorch gives."""
    strides = [stride // array.itemsize for stride in array.strides]
    dense, step = array.flags.c_contiguous, 1
    for dim in reversed(range(array.ndim)):
        if dense or (array.shape[dim] == 1 and not strides[dim]):
            strides[dim] = step
        step = strides[dim] * max(array.shape[dim], 1)
    return strides


def storage(array: Array) -> tuple[Array, int]:
    """All of the memory that `array` is a view of, as a vector, and where in it `array` starts."""
    owner: Any = array
    whole = array
    while (owner := getattr(owner, "base", None)) is not None:
        if isinstance(owner, np.ndarray):
            whole = owner
    low, high = np.lib.array_utils.byte_bounds(whole)
    before = (array.ctypes.data - low) // array.itemsize
    count = before + (high - array.ctypes.data) // array.itemsize
    if not array.size or count <= 0:
        return np.empty(0, array.dtype), 0
    as_strided = np.lib.stride_tricks.as_strided
    first = as_strided(array, (before + 1,), (-array.itemsize,))[before:]
    return as_strided(first, (count,), (array.itemsize,)), before
