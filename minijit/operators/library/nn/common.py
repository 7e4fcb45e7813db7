"""Checks and small computations that the layers share."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype
from minijit.registry.decomposition import Traced, require

T = TypeVar("T")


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


def traced_image_order(code: Traced, images: Traced) -> tuple[int, ...] | None:
    """In a decomposition, the order of dimensions that `layouts.as_images` gives a result."""
    if len(images.shape) != 4:
        return None
    (_, channels, height, width), strides = images.shape, images.strides
    looks_so = (channels > 1) & (height * width > 1) & strides[1].differs(0)
    for inner, outer in itertools.combinations((1, 3, 2, 0), 2):
        is_moot = (images.shape[inner] <= 1) | (images.shape[outer] <= 1)
        reach = code.absolute(strides[inner]) * images.shape[inner]
        looks_so &= is_moot | (reach <= code.absolute(strides[outer]))
    moving = [dim for dim in images.order if images.shape[dim].value != 1]
    expected = moving[-1:] == [1] and moving == [dim for dim in (0, 2, 3, 1) if dim in moving]
    expected &= 2 in moving or 3 in moving
    code.require(looks_so.equals(expected))
    return (0, 2, 3, 1) if expected else None


def traced_per_channel(input: Traced, *vectors: Traced) -> list[Traced]:
    """In a decomposition: optional vectors, as views that broadcast along the input's channels."""
    require_parameters(input, [input.size(1)], *vectors)
    ones = [1] * (input.dim() - 2)
    return [None if each is None else each.view([each.size(0), *ones]) for each in vectors]
