"""The same elements in the same order, under another shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from minijit.dtypes import Array
from minijit.operators import layouts
from minijit.operators.declare import op
from minijit.operators.library.structure.forms import ALL_FORMS, view_op
from minijit.operators.library.structure.views import BEFORE
from minijit.operators.shapes import (
    Shape,
    certain,
    inserted,
    known,
    product,
    replaced,
    shaped,
    wrap_dim,
    wrap_dims,
)
from minijit.registry import Trait


def _resolved(shape: Shape, size: Any, *_: Any) -> list[int | None]:
    """`size`, with its -1 worked out if the other sizes allow."""
    sizes = [known(each) for each in size]
    count, rest = product(shape), product(each for each in sizes if each != -1)
    missing = count // rest if count is not None and rest else None
    return [missing if each == -1 else each for each in sizes]


def _does_not_hold(size: Sequence[int], self: Array) -> RuntimeError:
    return RuntimeError(
        f"shape {list(size)} is invalid for the {self.size} elements of shape {list(self.shape)}"
    )


_like_other = shaped(lambda shape, other: other.shape)


@op("aten::reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", infer=shaped(_resolved))
def reshape(self: Array, shape: Sequence[int]) -> Array:
    """The elements under another shape: a view if the strides allow. One size may be -1."""
    if shape and min(shape) < -1:  # numpy takes any negative size for -1
        raise _does_not_hold(shape, self)
    try:
        return self.reshape(shape)
    except ValueError:
        raise _does_not_hold(shape, self) from None


@view_op("aten::view(Tensor(a) self, SymInt[] size) -> Tensor(a)", _resolved)
@view_op(
    "aten::_unsafe_view(Tensor self, SymInt[] size) -> Tensor",
    _resolved,
    variants=(),
    may_alias={(0, 0)},
    alias_of="view",
)
def view(self: Array, size: Sequence[int]) -> Array:
    """The view with another shape, or an error if that needs a copy. One size may be -1."""
    if size and min(size) < -1:
        raise _does_not_hold(size, self)
    try:
        return self.reshape(size, copy=False)
    except ValueError:
        reshape(self, size)
        raise RuntimeError(
            f"shape {list(self.shape)} with strides {layouts.element_strides(self)} "
            f"cannot be viewed as {list(size)}; use reshape()"
        ) from None


@op("aten::view_as(Tensor(a) self, Tensor other) -> Tensor(a)", infer=_like_other)
def view_as(self: Array, other: Array) -> Array:
    """The view with the shape of `other`."""
    return view(self, other.shape)


@op("aten::reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)", infer=_like_other)
def reshape_as(self: Array, other: Array) -> Array:
    """The elements under the shape of `other`: a view if the strides allow."""
    return reshape(self, other.shape)


@op("aten::_reshape_from_tensor(Tensor self, Tensor shape) -> Tensor", may_alias={(0, 0)})
def reshape_from_tensor(self: Array, shape: Array) -> Array:
    """The elements under the shape that a vector holds."""
    if shape.ndim != 1 or shape.dtype.kind != "i":
        raise RuntimeError(f"sizes cannot be {shape.dtype} of shape {list(shape.shape)}")
    return reshape(self, shape.tolist())


def _flattened(shape: Any, start: int, end: int, count: Callable[..., Any] = product) -> Any:
    first, last = wrap_dim(start, len(shape)), wrap_dim(end, len(shape))
    if first > last:
        raise RuntimeError(f"dimension {start} comes after {end} in shape {list(shape)}")
    return (*shape[:first], count(shape[first : last + 1]), *shape[last + 1 :])


@op(
    "aten::flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)",
    infer=shaped(_flattened),
)
def flatten(self: Array, start_dim: int, end_dim: int) -> Array:
    """The dimensions from `start_dim` to `end_dim` merged into one: a view if the strides allow."""
    return self.reshape(_flattened(self.shape, start_dim, end_dim, math.prod))


@op("aten::ravel(Tensor(a) self) -> Tensor(a)", infer=shaped(lambda shape: [product(shape)]))
def ravel(self: Array) -> Array:
    """The elements as a contiguous vector: a view if the tensor is contiguous."""
    return self.ravel()


@op(
    "aten::unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)",
    infer=shaped(lambda shape, dim, sizes: replaced(shape, dim, *_resolved((shape[dim],), sizes))),
)
def unflatten(self: Array, dim: int, sizes: Sequence[int]) -> Array:
    """The view with one dimension split into several. One size may be -1."""
    dim = wrap_dim(dim, self.ndim)
    parts = _resolved(self.shape[dim : dim + 1], sizes)
    valid = self.ndim and sizes and min(sizes) >= -1 and sizes.count(-1) < 2
    if not valid or None in parts or product(parts) != self.shape[dim]:
        raise RuntimeError(
            f"dimension {dim} of shape {list(self.shape)} cannot be split into {list(sizes)}"
        )
    return self.reshape(replaced(self.shape, dim, *parts))


@view_op(
    "aten::unsqueeze(Tensor(a) self, int dim) -> Tensor(a)",
    lambda shape, dim: inserted(shape, dim, 1),
    ALL_FORMS,
    traits=[Trait.RAISES_ONLY_FOR_DIMS],
)
def unsqueeze(self: Array, dim: int) -> Array:
    """The view with a dimension of size 1 inserted."""
    if not 0 <= dim <= self.ndim:
        dim = wrap_dim(dim, self.ndim + 1)
    return self[BEFORE[dim] + (None,)]


def _squeezed(shape: Any, dims: Any = None) -> list[Any]:
    dims = [dims] if isinstance(dims, int) else dims
    chosen = range(len(shape)) if dims is None else wrap_dims(dims, len(shape))
    return [size for dim, size in enumerate(shape) if dim not in chosen or certain(size) != 1]


@view_op("aten::squeeze(Tensor(a) self) -> Tensor(a)", _squeezed, ALL_FORMS)
def squeeze(self: Array) -> Array:
    """The view without the dimensions of size 1."""
    return self.squeeze()


@view_op("aten::squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)", _squeezed, ALL_FORMS)
def squeeze_dim(self: Array, dim: int) -> Array:
    """The view without this dimension, if its size is 1."""
    dim = wrap_dim(dim, self.ndim)
    return self.squeeze(dim) if self.ndim and self.shape[dim] == 1 else self[...]


@view_op("aten::squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)", _squeezed, ALL_FORMS)
def squeeze_dims(self: Array, dim: Sequence[int]) -> Array:
    """The view without those of these dimensions whose size is 1."""
    return self.reshape(_squeezed(self.shape, dim))


def at_least(rank: int, shape: Any) -> Any:
    """A shape padded with ones. A vector becomes a row, and a third dimension goes last."""
    if rank == 3 and len(shape) < 3:
        return (*at_least(2, shape), 1)
    return (1,) * (rank - len(shape)) + tuple(shape)


def _declare_at_least(rank: int) -> None:
    def one(self: Array) -> Array:
        return self.reshape(at_least(rank, self.shape))

    name, doc = f"aten::atleast_{rank}d", f"with sizes of 1 added until the rank is {rank}."
    op(
        f"{name}(Tensor self) -> Tensor",
        doc=f"The view {doc}",
        infer=shaped(lambda shape: at_least(rank, shape)),
        may_alias={(0, 0)},
    )(one)
    op(f"{name}.Sequence(Tensor[] tensors) -> Tensor[]", doc=f"Views {doc}", may_alias={(0, 0)})(
        lambda tensors: [one(each) for each in tensors]
    )


for rank in (1, 2, 3):
    _declare_at_least(rank)
