"""Checks and small computations that the layers share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype
from minijit.registry.decomposition import Traced, require

T = TypeVar("T")


def require_indices(indices: Array, count: int, name: str) -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= count):
        stray = indices[(indices < 0) | (indices >= count)][0]
        raise IndexError(f"{name} {stray} is out of range: it must be from 0 to {count - 1}")


def per_dim(values: Sequence[T], count: int, name: str) -> list[T]:
    """A value for each of `count` dimensions, where one value stands for all."""
    if len(values) not in (1, count):
        raise RuntimeError(f"`{name}` must have 1 or {count} values, not {list(values)}")
    return list(values) * (count // len(values))


def like(result: Any, tensor: Array) -> Array:
    """A result in the dtype of `tensor`."""
    return np.asarray(result, tensor.dtype)


def along(vector: Array, dim: int, ndim: int) -> Array:
    """A vector shaped so that it broadcasts along one dimension."""
    return vector.reshape(vector.size, *[1] * (ndim - 1 - dim % ndim))


def require_parameters(input: Traced, shape: Sequence[Traced], *parameters: Traced) -> None:
    """In a decomposition: `input` is floating, and any parameter has its dtype and this shape."""
    require_kind(input.dtype, FLOATING)
    require_same_dtype(input, *parameters)
    for each in parameters:
        if each is not None:
            require_sizes(each.size(), shape)


def require_sizes(sizes: Sequence[Traced], wanted: Sequence[Traced]) -> None:
    """In a decomposition: two shapes are equal."""
    require(len(sizes) == len(wanted))
    for own, other in zip(sizes, wanted):
        require(own == other)


def traced_per_channel(input: Traced, *vectors: Traced) -> list[Traced]:
    """In a decomposition: optional vectors, as views that broadcast along the input's channels."""
    require_parameters(input, [input.size(1)], *vectors)
    ones = [1] * (input.dim() - 2)
    return [None if each is None else each.view([each.size(0), *ones]) for each in vectors]
