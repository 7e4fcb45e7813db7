"""Rules about dimensions and sizes, for kernels and for inference, where a size may be None."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from minijit.registry.inference import Infer, NotKnownError, Unknown
from minijit.types import TensorType

Shape: TypeAlias = tuple[int | None, ...]
Ints: TypeAlias = Sequence[int]
_MOST_ELEMENTS = 2**60

SHORT_LIST = 32  # as an index, PyTorch never takes a list of this length or more for a tuple


def checked_size(size: Sequence[int]) -> Sequence[int]:
    """The shape of a tensor that is about to be made.

    Near 2**63 numpy's counts overflow: `arange` gives nothing, and `repeat` overruns its result.
    """
    if size and min(size) < 0:
        raise RuntimeError(f"a tensor cannot have the negative size {list(size)}")
    if math.prod(size) > _MOST_ELEMENTS:
        raise RuntimeError(f"a tensor of shape {list(size)} is too large")
    return size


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


def known(size: Any) -> int | None:
    """An int argument of inference as a size: None if only running would tell."""
    return None if isinstance(size, Unknown) else size


def known_sizes(sizes: Any, count: int | None = None) -> Shape:
    """A list of inference as a shape. `count` is its length, for when even that is unknown."""
    if count is not None and isinstance(sizes, Unknown):
        return (None,) * count
    return tuple(map(known, sizes))


def certain(size: int | None) -> int:
    """A size on which the rank of the result depends."""
    if size is None:
        raise NotKnownError
    return size


def product(sizes: Iterable[Any]) -> int | None:
    factors: list[Any] = [known(size) for size in sizes]
    return 0 if 0 in factors else None if None in factors else math.prod(factors)


def total(sizes: Iterable[Any]) -> int | None:
    terms: list[Any] = [known(size) for size in sizes]
    return None if None in terms else sum(terms)


def agreed(sizes: Iterable[int | None]) -> int | None:
    """What is known of sizes that have to be equal."""
    return next((size for size in sizes if size is not None), None)


def replaced(shape: Sequence[Any], dim: int, *sizes: Any) -> tuple[Any, ...]:
    """`shape` with any number of sizes in the place of one dimension."""
    dim = wrap_dim(dim, len(shape))
    return (*shape[:dim], *sizes, *shape[dim + 1 :])


def inserted(shape: Sequence[Any], dim: int, size: Any) -> tuple[Any, ...]:
    dim = wrap_dim(dim, len(shape) + 1)
    return (*shape[:dim], size, *shape[dim:])


def shaped(rule: Callable[..., Iterable[Any]]) -> Infer:
    """Inference that keeps the first argument's dtype. `rule` gets its shape, then the rest."""
    return lambda first, *rest: [TensorType(first.dtype, known_sizes(rule(first.shape, *rest)))]


def describe(*tensors: Any) -> str:
    """The tensors' shapes, for a message."""
    return " and ".join(str(list(tensor.shape)) for tensor in tensors)


def require_rank(tensor: Any, name: str, *ranks: int) -> None:
    if tensor.ndim not in ranks:
        allowed = " or ".join(map(str, ranks))
        raise RuntimeError(
            f"`{name}` must have {allowed} dimensions, but its shape is {list(tensor.shape)}"
        )


def require_shape(tensor: Any, name: str, shape: Sequence[int | None]) -> None:
    if tensor is not None and tensor.shape != tuple(shape):
        raise RuntimeError(f"`{name}` must have shape {list(shape)}, not {list(tensor.shape)}")
