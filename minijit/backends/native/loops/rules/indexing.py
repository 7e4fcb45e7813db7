"""Copies whose elements come from computed positions. Indices are checked before any is used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minijit.backends.native.loops.form.expressions import Expr, select
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Index, Tensor, UnsupportedError
from minijit.backends.native.loops.rules.factories import copy_
from minijit.backends.native.loops.rules.views import picked, spliced, wrap
from minijit.dtypes import BOOL, INT32, INT64


def _positions(context: Context, index: Tensor, size: Expr, from_end: bool = False) -> Tensor:
    if index.dtype not in (INT64, INT32):
        raise UnsupportedError("its indices are not int64 or int32")
    positions = context.map(INT64, lambda each: each, index)
    if from_end:
        positions = context.map(INT64, lambda each: select(each < 0, each + size, each), positions)
    context.check_all(lambda each: (each >= 0) & (each < size), positions)
    return positions


def _taken(context: Context, source: Tensor, dim: int, positions: Sequence[Tensor]) -> Tensor:
    """The dimensions from `dim` on, one for each of `positions`, give way to those of these."""
    shape = context.broadcast([each.sizes for each in positions])
    context.memories([source])  # or a costly formula would be computed a lane at a time
    read, readers = source.reader(), [each.reader() for each in positions]

    def element(at: Index) -> Expr:
        found = (each(at[dim : dim + len(shape)]) for each in readers)
        return read(spliced(at, dim, *found, count=len(shape)))

    sizes = spliced(source.sizes, dim, *shape, count=len(positions))
    return context.define(source.dtype, sizes, element)


def _run_of(tensor: Tensor, indices: Sequence[Tensor | None]) -> tuple[int, list[Tensor]]:
    """The first dimension that is indexed, and the indices if they are side by side."""
    dims = [dim for dim, each in enumerate(indices) if each is not None]
    if not dims or dims[-1] - dims[0] >= len(dims) or len(indices) > tensor.ndim:
        return 0, []
    return dims[0], list(filter(None, indices))


@rule("index")
def index(context: Context, self: Tensor, indices: list[Tensor | None]) -> Any:
    """By integers that are side by side. The decomposition brings other forms to this one."""
    dim, given = _run_of(self, indices)
    if not given or any(each.dtype not in (INT64, INT32) for each in given):
        return NotImplemented
    positions = [_positions(context, *each, from_end=True) for each in zip(given, self.sizes[dim:])]
    return _taken(context, self, dim, positions)


@rule("index_select")
def index_select(context: Context, self: Tensor, dim: int, index: Tensor) -> Any:
    if index.ndim != 1:
        return NotImplemented
    dim = wrap(dim, self.ndim)
    return _taken(context, self, dim, [_positions(context, index, self.sizes[dim])])


@rule("embedding")
def embedding(
    context: Context,
    weight: Tensor,
    indices: Tensor,
    padding_idx: Any,
    scale_grad_by_freq: Any,
    sparse: Any,
) -> Any:
    if weight.ndim != 2:
        return NotImplemented
    return _taken(context, weight, 0, [_positions(context, indices, weight.sizes[0])])


@rule("gather")
def gather(context: Context, self: Tensor, dim: int, index: Tensor) -> Any:
    if index.ndim != self.ndim:
        return NotImplemented
    dim = wrap(dim, self.ndim)
    for wanted, size in zip(spliced(index.sizes, dim), spliced(self.sizes, dim)):
        context.check(wanted <= size)
    read, position = self.reader(), _positions(context, index, self.sizes[dim]).reader()
    return context.define(self.dtype, index.sizes, lambda at: read(spliced(at, dim, position(at))))


@rule("index_put_")
def index_put_(
    context: Context, self: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool
) -> Any:
    """Write through one mask, or at one place. The decomposition has the other forms."""
    dim, given = _run_of(self, indices)
    if accumulate or not given or (values.dtype != self.dtype and values.ndim):
        return NotImplemented
    mask = given[0]
    if mask.dtype == BOOL and len(indices) == 1 and mask.ndim <= self.ndim and not values.ndim:
        for pair in zip(mask.sizes, self.sizes):
            context.frame.same_size(*pair)
        value, is_set = context.number(values).to(self.dtype), mask.reader()
        context.write_where(self, lambda at: is_set(at[: mask.ndim]), value)
        return self
    if any(each.ndim or each.dtype not in (INT64, INT32) for each in given):
        return NotImplemented
    place = self
    for each in given:
        position = context.position(context.number(each).to(INT64), place.sizes[dim])
        place = picked(place, dim, position)
    copy_(context, place, values)
    return self


@rule("flip")
def flip(context: Context, self: Tensor, dims: list[int]) -> Tensor:
    context.probe()
    read, flipped = self.reader(), [wrap(dim, self.ndim) for dim in dims]

    def element(at: Index) -> Expr:
        pairs = enumerate(zip(at, self.sizes))
        return read(tuple(size - 1 - i if dim in flipped else i for dim, (i, size) in pairs))

    return context.define(self.dtype, self.sizes, element, self.order)


@rule("tril", is_lower=True)
@rule("triu", is_lower=False)
def triangle(context: Context, self: Tensor, diagonal: Expr, *, is_lower: bool) -> Tensor:
    context.probe()
    read = self.reader()

    def element(at: Index) -> Expr:
        offset = at[-1] - at[-2]
        return select(offset <= diagonal if is_lower else offset >= diagonal, read(at), 0)

    return context.define(self.dtype, self.sizes, element)


@rule("one_hot")
def one_hot(context: Context, self: Tensor, num_classes: Expr) -> Any:
    if self.dtype != INT64 or num_classes.value == -1:
        return NotImplemented
    context.check(num_classes > 0)
    sizes, position = [*self.sizes, num_classes], _positions(context, self, num_classes).reader()
    context.frame.check_shape(sizes)
    return context.define(INT64, sizes, lambda at: position(at[:-1]).equals(at[-1]))
