"""Reading elements that other tensors pick out, and writing through a subscript."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array
from minijit.operators import layouts, shapes
from minijit.operators.declare import op
from minijit.operators.library.structure.forms import shaped_op, update
from minijit.operators.library.structure.picking import (
    INDEX_DTYPES,
    MASK_DTYPES,
    decomposed_index,
    decomposed_masked_select,
    decomposed_nonzero,
    decomposed_nonzero_numpy,
    decomposed_take_along,
    traced_index_put,
)
from minijit.operators.library.structure.views import BEFORE
from minijit.operators.shapes import Shape, describe, replaced, shaped, wrap_dim
from minijit.operators.variants import OUT, UNCAST_OUT
from minijit.registry import Trait
from minijit.types import ListType, TensorType, Type

_EVERYTHING = slice(None)


def check_indices(
    index: Array, size: int, negative: bool = False, error: Any = IndexError, name: str = "index"
) -> None:
    """Check that `index` holds indices into `size` elements, from the end too if `negative`."""
    if not index.size:
        return
    if index.dtype not in INDEX_DTYPES:
        raise RuntimeError(f"indices must be int64 or int32, not {index.dtype}")
    low, high = int(index.min()), int(index.max())
    if high >= size or low < (-size if negative else 0):
        wrong = high if high >= size else low
        raise error(f"{name} {wrong} is out of range for a dimension of size {size}")


def check_mask(mask: Array) -> None:
    if mask.dtype != dtypes.BOOL:
        raise RuntimeError(f"the mask must be bool, not {mask.dtype}")


def _subscript(indices: Sequence[Array | None]) -> tuple[Any, ...]:
    key: list[Any] = []
    for index in indices:
        if index is None:
            key.append(_EVERYTHING)
        elif index.dtype in INDEX_DTYPES:
            key.append(index)
        elif index.dtype in MASK_DTYPES:
            key.append(index.astype(dtypes.BOOL, copy=False))
        else:
            raise IndexError(f"an index must be int64, int32, bool or uint8, not {index.dtype}")
    return tuple(key)


def _indexed_shape(shape: Shape, indices: Sequence[Any]) -> Shape:
    kept: list[int | None] = []
    picked: list[Shape] = []
    places: set[int] = set()
    dim = 0
    for index in indices:
        if index is None:
            kept.append(shape[dim])
            dim += 1
            continue
        is_mask = index.dtype in MASK_DTYPES
        picked.append((None,) if is_mask else index.shape)
        places.add(len(kept))
        dim += index.ndim if is_mask else 1
    # Indices that are side by side stay in their place; others go first.
    place = places.pop() if len(places) == 1 else 0
    return (*kept[:place], *shapes.broadcast(picked), *kept[place:], *shape[dim:])


_INDEXED: dict[str, Any] = {
    "infer": shaped(_indexed_shape),
    "decomposition": decomposed_index,
    "traits": [Trait.MULTI_PASS, Trait.DECOMPOSES_COMPLEX],
}


@op(
    "aten::_unsafe_index.Tensor(Tensor self, Tensor?[] indices) -> Tensor",
    alias_of="index",
    **_INDEXED,
)
@op("aten::index.Tensor(Tensor self, Tensor?[] indices) -> Tensor", variants=[OUT], **_INDEXED)
def index(self: Array, indices: Sequence[Array | None]) -> Array:
    """A copy of the elements that integer tensors and masks pick. None keeps a dimension."""
    key = _subscript(indices)
    used = [dim for dim, item in enumerate(key) if item is not _EVERYTHING]
    if not used:
        return np.array(self[key], order="C")
    if len(used) == 1 and len(key) <= self.ndim and self.flags.c_contiguous:
        # These are quicker than a subscript, and give PyTorch's layout at once.
        dim, only = used[0], key[used[0]]
        if only.dtype.kind == "i":
            return np.asarray(self.take(only, dim))
        if only.shape == self.shape[dim : dim + 1]:
            return self.compress(only, dim)
        if only.ndim and only.shape == self.shape:
            return self.compress(only.ravel())
    return layouts.contiguous(self[key])


@update(
    "aten::_index_put_impl(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False,"
    " bool unsafe=False) -> Tensor",
    None,
    traced_index_put,
)
@update(
    "aten::index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False)"
    " -> Tensor",
    None,
    traced_index_put,
)
def index_put(
    self: Array, indices: Sequence[Array | None], values: Array, accumulate: bool, *_: bool
) -> None:
    """The tensor with `values` put, or added, where integer tensors and masks point."""
    if values.dtype != self.dtype:
        if values.size != 1:
            raise RuntimeError(f"{values.dtype} values cannot be put into a {self.dtype} tensor")
        values = layouts.copied(values, self.dtype)
    key = _subscript(indices)
    while values.ndim and len(values) == 1:  # numpy refuses spare dimensions under a mask
        values = values[0, ...]
    try:
        if accumulate:
            # Left to broadcast by itself, numpy 2.4 reads past the end of a vector of values.
            np.add.at(self, key, np.broadcast_to(values, np.shape(self[key])).copy())
        elif len(key) == 1 and not values.ndim and _masks_all_of(self, key[0]):
            np.putmask(self, key[0], values)
        else:
            self[key] = values
    except (ValueError, TypeError):
        raise RuntimeError(
            f"values of shape {describe(values)} cannot be broadcast to the indexed shape "
            f"{describe(self[key])}"
        ) from None


def _masks_all_of(self: Array, item: Any) -> bool:
    return item is not _EVERYTHING and item.dtype == dtypes.BOOL and item.shape == self.shape


def _selected_shape(shape: Shape, dim: int, index: Any) -> Shape:
    return replaced(shape, dim, shapes.product(index.shape)) if shape else ()


@op(
    "aten::index_select(Tensor self, int dim, Tensor index) -> Tensor",
    infer=shaped(_selected_shape),
    traits=[Trait.MULTI_PASS],
    variants=[UNCAST_OUT],
)
def index_select(self: Array, dim: int, index: Array) -> Array:
    """A copy of the slices at these indices of one dimension."""
    dim = wrap_dim(dim, self.ndim)
    if index.ndim > 1 or (not self.ndim and index.size != 1):
        raise IndexError(f"indices of shape {describe(index)} cannot select from {describe(self)}")
    check_indices(index, self.shape[dim] if self.ndim else 1)
    if not self.ndim:
        return self.copy()
    index = index.reshape(-1).astype(np.intp, copy=False)
    if self.flags.c_contiguous:
        return self.take(index, dim)
    return layouts.contiguous(self[BEFORE[dim] + (index,)])  # `take` would first copy all of it


def positions(self: Array, dim: int, index: Array) -> Array:
    """Where in `self`, laid out flat, each element of `index` points along `dim`."""
    sizes, index = self.shape or (1,), np.atleast_1d(index)
    dim = wrap_dim(dim, self.ndim)
    if index.ndim != len(sizes) or any(
        wanted > size for wanted, size in replaced(list(zip(index.shape, sizes)), dim)
    ):
        raise RuntimeError(
            f"indices of shape {describe(index)} do not fit shape {describe(self)} "
            f"outside dimension {dim}"
        )
    check_indices(index, sizes[dim], error=RuntimeError)
    starts: Any = 0
    for other in range(index.ndim):
        if other != dim:
            steps = np.arange(index.shape[other]) * math.prod(sizes[other + 1 :])
            starts = starts + steps.reshape(-1, *[1] * (index.ndim - other - 1))
    flat: Array = np.multiply(index, math.prod(sizes[dim + 1 :]), dtype=np.intp, order="C")
    flat += starts
    return flat


@op(
    "aten::gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor",
    infer=shaped(lambda shape, dim, index, _: index.shape),
    arguments={
        "index": "of the rank of `self`, and no larger except along `dim`",
        "sparse_grad": "ignored, as gradients are always dense",
    },
    traits=[Trait.MULTI_PASS],
    variants=[UNCAST_OUT],
)
def gather(self: Array, dim: int, index: Array, sparse_grad: bool = False) -> Array:
    """For each element of `index`, the one of `self` at that index along `dim`."""
    if not index.size:
        wrap_dim(dim, self.ndim)
        return np.empty(index.shape, self.dtype)
    return _take_flat(self, positions(self, dim, index)).reshape(index.shape)


def _take_flat(self: Array, flat: Array) -> Array:
    if self.flags.c_contiguous or self.size <= 8 * flat.size:
        return np.asarray(self.take(flat))
    return np.asarray(self.flat[flat])  # slower for each element, but does not copy `self`


@shaped_op("aten::take(Tensor self, Tensor index) -> Tensor", lambda shape, index: index.shape)
def take(self: Array, index: Array) -> Array:
    """The elements at these positions, counting through the tensor as if it were flat."""
    check_indices(index, self.size, negative=True)
    return _take_flat(self, index.astype(np.intp, copy=False))


def _taken_along(shape: Shape, indices: Any, dim: int | None) -> Shape:
    if dim is None:
        return (shapes.product(indices.shape),)
    return shapes.broadcast([replaced(shape, dim, 1), indices.shape]) if shape else ()


@shaped_op(
    "aten::take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor",
    _taken_along,
    traits=[Trait.MULTI_PASS],
    decomposition=decomposed_take_along,
)
def take_along_dim(self: Array, indices: Array, dim: int | None) -> Array:
    """As `gather`, but the other dimensions broadcast. Without `dim`, both are flattened."""
    if dim is None:
        return gather(self.ravel(), 0, indices.ravel())
    if self.ndim != indices.ndim:
        raise RuntimeError(f"the shapes {describe(self, indices)} must be of one rank")
    if not self.ndim:
        return gather(self, dim, indices)
    dim = wrap_dim(dim, self.ndim)
    _taken_along(self.shape, indices, dim)
    check_indices(indices, self.shape[dim], negative=True, error=RuntimeError)
    return layouts.contiguous(np.take_along_axis(self, indices, dim))


@shaped_op(
    "aten::masked_select(Tensor self, Tensor mask) -> Tensor",
    lambda shape, mask: [None],
    traits=[Trait.DECOMPOSES_COMPLEX],
    decomposition=decomposed_masked_select,
)
def masked_select(self: Array, mask: Array) -> Array:
    """A vector of the elements where `mask` is true. The two broadcast."""
    check_mask(mask)
    shape: Any = shapes.broadcast([self.shape, mask.shape])
    return layouts.expanded(self, shape).ravel().compress(layouts.expanded(mask, shape).ravel())


def _nonzero_type(self: Any) -> list[Type]:
    return [TensorType(dtypes.INT64, (None, self.ndim))]


_NONZERO: dict[str, Any] = {"infer": _nonzero_type, "decomposition": decomposed_nonzero}


@op("aten::argwhere(Tensor self) -> Tensor", alias_of="nonzero", **_NONZERO)
@op("aten::nonzero(Tensor self) -> Tensor", variants=[OUT], **_NONZERO)
def nonzero(self: Array) -> Array:
    """A row with the indices of each element that is not zero."""
    flat = np.flatnonzero(self.astype(dtypes.BOOL, copy=False))  # far quicker on flat bools
    result = np.empty((self.ndim, len(flat)), dtypes.INT64)
    for dim in range(self.ndim - 1, 0, -1):
        rest = flat // max(self.shape[dim], 1)
        result[dim], flat = flat - rest * self.shape[dim], rest
    result[:1] = flat
    return result.T  # PyTorch too keeps each column together


def _index_vectors(self: Any) -> list[Type]:
    return [ListType(TensorType(dtypes.INT64, (None,)))]


_VECTORS: dict[str, Any] = {"infer": _index_vectors, "decomposition": decomposed_nonzero_numpy}


@op("aten::where(Tensor condition) -> Tensor[]", **_VECTORS)
@op("aten::nonzero_numpy(Tensor self) -> Tensor[]", **_VECTORS)
def nonzero_numpy(self: Array) -> list[Array]:
    """For each dimension, the indices of the elements that are not zero."""
    return [each.copy() for each in nonzero(np.atleast_1d(self)).T]


@op(
    "aten::nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor",
    infer=lambda self, size, _: [TensorType(dtypes.INT64, (shapes.known(size), self.ndim))],
    variants=[OUT],
)
def nonzero_static(self: Array, size: int, fill_value: int) -> Array:
    """As `nonzero`, cut or padded to `size` rows."""
    result, found = np.full((size, self.ndim), fill_value, dtypes.INT64), nonzero(self)[:size]
    result[: len(found)] = found
    return result
