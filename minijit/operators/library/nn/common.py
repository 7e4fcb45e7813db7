"""Checks and small computations that the layers share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from minijit.dtypes import Array
from minijit.registry.inference import Unknown

T = TypeVar("T")


def require_rank(tensor: Any, name: str, *ranks: int) -> None:
    if tensor.ndim not in ranks:
        allowed = " or ".join(map(str, ranks))
        raise RuntimeError(
            f"`{name}` must have {allowed} dimensions, but its shape is {list(tensor.shape)}"
        )


def require_shape(tensor: Array | None, name: str, shape: Sequence[int | None]) -> None:
    if tensor is not None and tensor.shape != tuple(shape):
        raise RuntimeError(f"`{name}` must have shape {list(shape)}, not {list(tensor.shape)}")


def require_indices(indices: Array, count: int, name: str) -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= count):
        stray = indices[(indices < 0) | (indices >= count)][0]
        raise IndexError(f"{name} {stray} is out of range: it must be from 0 to {count - 1}")


def per_dim(values: Sequence[T], count: int, name: str) -> list[T]:
    """A value for each of `count` dimensions, where one value stands for all."""
    if len(values) not in (1, count):
        raise RuntimeError(f"`{name}` must have 1 or {count} values, not {list(values)}")
    return list(values) * (count // len(values))


def known_sizes(sizes: Any, count: int) -> list[int | None]:
    """For inference: `count` sizes, with None for each that only running would tell."""
    if isinstance(sizes, Unknown):
        return [None] * count
    return [size if isinstance(size, int) else None for size in sizes]


def like(result: Any, tensor: Array) -> Array:
    """A result in the dtype of `tensor`."""
    return np.asarray(result, tensor.dtype)


def along(vector: Array, dim: int, ndim: int) -> Array:
    """A vector shaped so that it broadcasts along one dimension."""
    return vector.reshape(vector.size, *[1] * (ndim - 1 - dim % ndim))
