"""Copies with the elements reordered or repeated, and matrices built around a diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.casting import summed_dtype
from minijit.operators.declare import op
from minijit.operators.factories import factory
from minijit.operators.library.structure.forms import shaped_op
from minijit.operators.library.structure.picking import traced_indices
from minijit.operators.library.structure.strides import diagonal
from minijit.operators.shapes import (
    Shape,
    checked_size,
    describe,
    replaced,
    shaped,
    wrap_dim,
    wrap_dims,
)
from minijit.operators.variants import IN_PLACE, OUT
from minijit.registry import Trait
from minijit.registry.decomposition import Traced, is_tensor, loops_of, require
from minijit.registry.inference import Unknown, same_as_input
from minijit.types import TensorType

SAME = same_as_input(0)


def _check_rank(self: Array, least: int) -> None:
    if self.ndim < least:
        raise RuntimeError(
            f"expected {least} or more dimensions, but the shape is {describe(self)}"
        )


@op("aten::flip(Tensor self, int[] dims) -> Tensor", infer=SAME, variants=[OUT])
def flip(self: Array, dims: Sequence[int]) -> Array:
    """A copy with the order of the elements reversed along each of `dims`."""
    flipped = wrap_dims(dims, self.ndim)
    key: Any = (slice(None, None, -1 if dim in flipped else 1) for dim in range(self.ndim))
    # numpy answers with a view: without the copy, `x.flip([0]).add_(1)` would change `x`.
    return layouts.copied(self[(*key, ...)])


@op("aten::flipud(Tensor self) -> Tensor", infer=SAME)
def flipud(self: Array) -> Array:
    """A copy with the rows in reverse order."""
    _check_rank(self, 1)
    return flip(self, [0])


@op("aten::fliplr(Tensor self) -> Tensor", infer=SAME)
def fliplr(self: Array) -> Array:
    """A copy with the columns in reverse order."""
    _check_rank(self, 2)
    return flip(self, [1])


def _rotated(shape: Shape, k: int, dims: Sequence[int]) -> Shape:
    first, second = dims[:: -1 if k % 2 else 1]
    return replaced(replaced(shape, dims[0], shape[first]), dims[1], shape[second])


@shaped_op("aten::rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor", _rotated)
def rot90(self: Array, k: int, dims: Sequence[int]) -> Array:
    """A copy turned `k` quarter turns from the first of `dims` towards the second."""
    _check_rank(self, 2)
    if len(dims) != 2 or not all(-self.ndim <= dim < self.ndim for dim in dims):
        raise RuntimeError(f"{list(dims)} are not two dimensions of shape {describe(self)}")
    first, second = wrap_dims(dims, self.ndim)
    return layouts.copied(np.rot90(self, k, (first, second))) if k % 4 else self.copy()


@op(
    "aten::roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor",
    infer=SAME,
    variants=[OUT],
)
def roll(self: Array, shifts: Sequence[int], dims: Sequence[int]) -> Array:
    """A copy shifted along `dims`, wrapping around. Without `dims`, as if it were flat."""
    if len(shifts) != (len(dims) or 1):
        raise RuntimeError(f"shifts {list(shifts)} do not go with dimensions {list(dims)}")
    if not self.size:
        return self.copy()
    axes = [wrap_dim(dim, self.ndim) for dim in dims]
    return layouts.contiguous(np.roll(self, shifts, axes or None))


def _tiled(shape: Shape, repeats: Any) -> list[Any]:
    rank = max(len(shape), len(repeats))
    padded = ([1] * (rank - len(each)) + list(each) for each in (shape, repeats))
    return [shapes.product(pair) for pair in zip(*padded)]


@op("aten::tile(Tensor self, SymInt[] dims) -> Tensor", infer=shaped(_tiled))
def tile(self: Array, dims: Sequence[int]) -> Array:
    """So many copies of the whole tensor along each of its last dimensions."""
    if min(dims, default=0) < 0:
        raise RuntimeError(f"shape {describe(self)} cannot be repeated {list(dims)} times")
    checked_size(_tiled(self.shape, dims))
    return layouts.contiguous(np.tile(self, dims))


@shaped_op("aten::repeat(Tensor self, SymInt[] repeats) -> Tensor", _tiled)
def repeat(self: Array, repeats: Sequence[int]) -> Array:
    """So many copies of the whole tensor along each dimension, and along new leading ones."""
    if len(repeats) < self.ndim:
        raise RuntimeError(f"repeats {list(repeats)} are too few for shape {describe(self)}")
    return tile(self, repeats)


def _interleaved(shape: Shape, repeats: Any, dim: int | None, output_size: Any) -> Shape:
    if dim is None:
        shape, dim = (shapes.product(shape),), 0
    is_number = isinstance(repeats, int | Unknown)
    return replaced(shape, dim, shapes.product([shape[dim], repeats]) if is_number else output_size)


def repeat_interleave(self: Array, repeats: Any, dim: int | None, output_size: int | None) -> Array:
    """Each slice along `dim`, repeated on the spot. Without `dim`, each element."""
    counts = np.asarray(repeats)
    if dim is None:
        self, dim = self.ravel(), 0
    dim = wrap_dim(dim, self.ndim)
    if counts.dtype not in (dtypes.INT64, dtypes.INT32) or (counts < 0).any():
        raise RuntimeError("repeats must be int64 or int32, and not negative")
    if not self.ndim or counts.shape not in ((), (1,), (self.shape[dim],)):
        raise RuntimeError(
            f"repeats of shape {describe(counts)} do not fit dimension {dim} of {describe(self)}"
        )
    checked_size([int(counts.sum(dtype=float)) * (self.shape[dim] if counts.size == 1 else 1)])
    result = self.repeat(counts, dim)
    if output_size not in (None, result.shape[dim]):
        raise RuntimeError(f"the repeats give {result.shape[dim]} slices, not {output_size}")
    return result


def _decomposed_repeated_indices(repeats: Traced, output_size: Traced) -> Traced:
    code = loops_of(repeats)
    (length,) = code.shape(repeats)
    count = traced_indices(code, repeats, 2**31)  # so that their sum cannot wrap
    total, start = code.let(code.reduce("sum", length, count)), code.let(0)
    code.require_size([total])
    if output_size is not None:
        code.require(total.equals(code.number(output_size)))
    result = code.empty(repeats.dtype, [total])
    for i in code.range(length):
        stop = code.let(code.minimum(start + count(i), total))
        for (place,) in code.each([stop - start]):
            result[start + place] = i
        code.set(start, stop)
    return result.tensor


def _decomposed_interleave(self: Traced, repeats: Traced, dim: int | None, size: Traced) -> Traced:
    require(self.dim() > 0)
    self, dim = (self.flatten(), 0) if dim is None else (self, wrap_dim(dim, self.dim()))
    if is_tensor(repeats):
        return self.index_select(
            dim, repeats.expand([self.size(dim)]).repeat_interleave(output_size=size)
        )
    require(repeats >= 0)
    require(size is None or size == repeats * self.size(dim))
    shape = self.size()
    copies = self.unsqueeze(dim + 1).expand([*shape[: dim + 1], repeats, *shape[dim + 1 :]])
    return copies.clone(memory_format=layouts.CONTIGUOUS).flatten(dim, dim + 1)


@shaped_op(
    "aten::repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor",
    lambda shape, output_size: [output_size],
    decomposition=_decomposed_repeated_indices,
)
def repeated_indices(repeats: Array, output_size: int | None) -> Array:
    """Each index of `repeats`, as many times as the element there says."""
    if repeats.ndim != 1:
        raise RuntimeError(f"expected a vector, but the shape is {describe(repeats)}")
    return repeat_interleave(np.arange(len(repeats), dtype=repeats.dtype), repeats, 0, output_size)


for overload, kind in (("self_Tensor", "Tensor"), ("self_int", "SymInt")):
    op(
        f"aten::repeat_interleave.{overload}(Tensor self, {kind} repeats, int? dim=None, *,"
        " SymInt? output_size=None) -> Tensor",
        infer=shaped(_interleaved),
        traits=[Trait.MULTI_PASS],
        decomposition=_decomposed_interleave,
    )(repeat_interleave)


def _triangle(rows: int, columns: int, offset: int, lower: bool) -> Array:
    offset = max(min(offset, columns), -rows)
    if lower:
        return np.tri(rows, columns, offset, bool)
    return ~np.tri(rows, columns, offset - 1, bool)


def _declare_triangle(name: str, side: str, lower: bool) -> None:
    def keep(self: Array, offset: int) -> Array:
        _check_rank(self, 2)
        result = np.zeros(self.shape, self.dtype)
        np.copyto(result, self, where=_triangle(self.shape[-2], self.shape[-1], offset, lower))
        return result

    def indices(dtype: DType, rows: int, columns: int, offset: int) -> Array:
        if min(rows, columns) < 0:
            raise RuntimeError(f"a matrix cannot have the shape {[rows, columns]}")
        row = np.arange(*checked_size([rows]))
        edges = (row + max(min(offset, columns), -rows) + (1 if lower else 0)).clip(0, columns)
        firsts, counts = (0, edges) if lower else (edges, columns - edges)
        (total,) = checked_size([int(counts.sum(dtype=float))])
        column = np.arange(total) + (firsts + counts - counts.cumsum()).repeat(counts)
        return np.array([row.repeat(counts), column], dtype)

    op(
        f"aten::{name}(Tensor self, SymInt diagonal=0) -> Tensor",
        doc=f"Each matrix on and {side} a diagonal, with zeros elsewhere.",
        infer=SAME,
        variants=[IN_PLACE, OUT],
    )(keep)
    doc = f"The rows and the columns of the elements on and {side} a diagonal."
    head = f"{name}_indices(int row, int col, int offset=0"
    factory(head, indices, lambda *_: (2, None), dtypes.INT64, doc=doc)


_declare_triangle("tril", "below", True)
_declare_triangle("triu", "above", False)


def _embedded(shape: Any, offset: int, dim1: int = -2, dim2: int = -1) -> Any:
    side, sizes = shapes.total([shape[-1], max(offset, -offset)]), list(shape[:-1])
    for dim in sorted(wrap_dims([dim1, dim2], len(shape) + 1)):
        sizes.insert(dim, side)
    return sizes


@shaped_op(
    "aten::diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor", _embedded
)
def diag_embed(self: Array, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Array:
    """Matrices with the vectors of the last dimension on a diagonal, and zeros elsewhere."""
    _check_rank(self, 1)
    result = np.zeros(_embedded(self.shape, offset, dim1, dim2), self.dtype)
    diagonal(result, offset, dim1, dim2)[...] = self
    return result


@op(
    "aten::diagflat(Tensor self, int offset=0) -> Tensor",
    infer=shaped(lambda shape, offset: _embedded([shapes.product(shape)], offset)),
)
def diagflat(self: Array, offset: int) -> Array:
    """The matrix with all of the elements on a diagonal."""
    return diag_embed(self.ravel(), offset)


@shaped_op(
    "aten::diag(Tensor self, int diagonal=0) -> Tensor",
    lambda shape, offset: _embedded(shape, offset) if len(shape) == 1 else [None],
)
def diag(self: Array, offset: int) -> Array:
    """A copy of a matrix's diagonal, or the matrix with a vector on its diagonal."""
    if self.ndim not in (1, 2):
        raise RuntimeError(f"expected a vector or a matrix, but the shape is {describe(self)}")
    return diag_embed(self, offset) if self.ndim == 1 else diagonal(self, offset).copy()


def _decomposed_trace(self: Traced) -> Traced:
    require(self.dim() == 2 and self.dtype != dtypes.BOOL)
    return self.diagonal().sum()


@op(
    "aten::trace(Tensor self) -> Tensor",
    infer=lambda self: [TensorType(summed_dtype(self.dtype), ())],
    decomposition=_decomposed_trace,
    variants=[OUT],
)
def trace(self: Array) -> Array:
    """The sum of a matrix's diagonal."""
    if self.ndim != 2 or self.dtype == dtypes.BOOL:
        raise RuntimeError(f"expected a matrix of numbers, not {self.dtype} {describe(self)}")
    return np.asarray(self.trace(dtype=summed_dtype(self.dtype)))


def _powers(x: Array, count: int | None) -> Array:
    x = np.atleast_1d(x)
    result = np.ones((*x.shape, x.shape[-1] if count is None else count), summed_dtype(x.dtype))
    result[..., 1:] = x[..., None]
    return result.cumprod(-1, out=result)


@op("aten::linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor")
def linalg_vander(x: Array, count: int | None) -> Array:
    """The powers 0 to `N - 1` of each element, along a new last dimension."""
    result = _powers(x, count)
    if x.dtype == dtypes.BOOL or result.shape[-1] < 2:
        raise RuntimeError(f"expected numbers and N > 1, not {x.dtype} and {result.shape[-1]}")
    return result


@op("aten::vander(Tensor x, int? N=None, bool increasing=False) -> Tensor")
def vander(x: Array, count: int | None, increasing: bool) -> Array:
    """The Vandermonde matrix of a vector, by default with the highest power first."""
    if x.ndim != 1:
        raise RuntimeError(f"expected a vector, but the shape is {describe(x)}")
    return _powers(x, count) if increasing else flip(_powers(x, count), [1])
