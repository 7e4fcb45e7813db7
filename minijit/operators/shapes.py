"""Rules about dimensions and sizes, for kernels and for inference, where a size may be None."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

Shape: TypeAlias = tuple[int | None, ...]


def wrap_dim(dim: int, ndim: int) -> int:
    """A dimension counted from the front. A 0-d tensor answers to 0 and -1."""
    count = max(ndim, 1)
    if not -count <= dim < count:
        raise IndexError(f"dimension {dim} is out of range for a tensor with {ndim} dimensions")
    return dim % count


def wrap_dims(dims: Iterable[int], ndim: int) -> tuple[int, ...]:
    wrapped = tuple(wrap_dim(dim, ndim) for dim in dims)
    if len(set(wrapped)) != len(wrapped):
        raise RuntimeError(f"a dimension appears twice in {list(wrapped)}")
    return wrapped


def broadcast(shapes: Sequence[Sequence[int | None]]) -> Shape:
    result: list[int | None] = []
    for dim in range(-max(map(len, shapes), default=0), 0):
        sizes = {shape[dim] for shape in shapes if len(shape) >= -dim} - {1}
        if len(sizes - {None}) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise RuntimeError(f"shapes {listed} cannot be broadcast together")
        result.append(next(iter(sizes - {None} or sizes or {1})))
    return tuple(result)
