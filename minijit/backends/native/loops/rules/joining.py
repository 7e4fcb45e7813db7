"""Tensors that are put together from pieces. Each piece is computed straight into its place."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from minijit import dtypes
from minijit.backends.native.loops.form.arithmetic import maximum, remainder
from minijit.backends.native.loops.form.expressions import ONE, ZERO, Expr, select
from minijit.backends.native.loops.lowering import heap
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import (
    Index,
    List,
    Order,
    Tensor,
    UnsupportedError,
    row_major,
)
from minijit.backends.native.loops.rules.lists import tensor_at
from minijit.backends.native.loops.rules.views import spliced, unsqueeze, window, wrap

_CHANNELS_LAST = (0, 2, 3, 1)


def _put(context: Context, pairs: Sequence[tuple[Tensor, Tensor]]) -> None:
    places = context.memories([place for place, _ in pairs])
    context.fill([(place, source.reader()) for place, (_, source) in zip(places, pairs)])


def _image_order(context: Context, tensors: Sequence[Tensor]) -> Order | None:
    """Channels-last if all the tensors are, as the kernels keep that. None is row-major."""
    if not all(map(_is_channels_last, tensors)):
        return None
    for _, channels, height, width in (each.sizes for each in tensors):
        context.check((channels > 1) & (height * width > 1))
    return _CHANNELS_LAST


def _is_channels_last(tensor: Tensor) -> bool:
    if tensor.ndim != 4:
        return False
    dims = [dim for dim in _CHANNELS_LAST if tensor.sizes[dim] is not ONE]
    return 1 in dims and (2 in dims or 3 in dims) and tensor.ranked_dims() == dims


@rule("cat")
def cat(context: Context, tensors: list[Tensor], dim: int) -> Tensor:
    return joined(context, tensors, dim, _image_order(context, tensors))


def joined(context: Context, tensors: list[Tensor], dim: int, order: Order | None = None) -> Tensor:
    if len({each.ndim for each in tensors}) != 1:
        raise UnsupportedError("its tensors differ in rank, or there are none")
    dtype = functools.reduce(dtypes.promote_types, [each.dtype for each in tensors])
    dim = wrap(dim, tensors[0].ndim)
    *starts, total = itertools.accumulate((each.sizes[dim] for each in tensors), initial=ZERO)
    columns = zip(*(spliced(each.sizes, dim, total) for each in tensors))
    result = context.allocate(
        dtype, [functools.reduce(context.frame.same_size, c) for c in columns], order
    )
    _put(context, [(window(result, dim, at, t.sizes[dim]), t) for at, t in zip(starts, tensors)])
    return result


@rule("stack")
def stacked(context: Context, tensors: list[Tensor], dim: int) -> Tensor:
    return joined(context, [unsqueeze(context, each, dim) for each in tensors], dim)


@rule("cat", is_stack=False)
@rule("stack", is_stack=True)
def join_list(context: Context, tensors: List, dim: int, *, is_stack: bool) -> Tensor:
    """Of a list whose length is known only at run time."""
    frame = context.frame

    def piece(position: Expr) -> Tensor:
        type = context.node.inputs[0].type.parts[0]
        is_images = getattr(type, "ndim", None) == 4 - is_stack  # those may stay channels-last
        tensor = tensor_at(context, tensors, position, type, any_order=not is_images)
        return unsqueeze(context, tensor, dim) if is_stack else tensor

    count = frame.let(heap.field(tensors.header, heap.LENGTH))
    context.check(count > 0)
    first = piece(ZERO)
    along, total = wrap(dim, first.ndim), count
    if not is_stack:
        total = frame.let(0)
        with frame.count(count) as position:
            frame.assign(total, total + piece(position).sizes[along])
    result, start = context.allocate(first.dtype, spliced(first.sizes, along, total)), frame.let(0)
    with frame.count(count) as position:
        source = piece(position)
        place = window(result, along, start, source.sizes[along])
        for pair in zip(place.sizes, source.sizes):
            context.check(pair[0].equals(pair[1]))
        _put(context, [(place, source)])
        frame.assign(start, start + source.sizes[along])
    return result


@rule("constant_pad_nd pad")
def pad(
    context: Context, self: Tensor, pad: list[Expr], value: Expr | None, mode: str = "constant"
) -> Any:
    if mode != "constant" or len(pad) % 2 or len(pad) > 2 * self.ndim:
        return NotImplemented
    filler = context.exactly(ZERO if value is None else value, self.dtype)
    context.frame.check_shape(pad)
    margins = dict(zip(range(self.ndim)[::-1], zip(pad[::2], pad[1::2])))
    sizes = [sum(margins.get(dim, ()), size) for dim, size in enumerate(self.sizes)]
    context.frame.check_shape(sizes)
    inside = result = context.allocate(self.dtype, sizes, _image_order(context, [self]))
    constant_tensor, pairs = context.define(self.dtype, (), lambda _: filler), []
    for dim, (before, after) in reversed(margins.items()):
        for start, count in ((ZERO, before), (before + self.sizes[dim], after)):
            if count is not ZERO:
                pairs.append((window(inside, dim, start, count), constant_tensor))
        inside = window(inside, dim, before, self.sizes[dim])
    _put(context, [*pairs, (inside, self)])
    return result


@rule("roll")
def roll(context: Context, self: Tensor, shifts: list[Expr], dims: list[int]) -> Any:
    if not dims and self.ndim == 1:
        dims = [0]
    if len(shifts) != len(dims) or not dims:
        return NotImplemented
    for shift, dim in zip(shifts, [wrap(each, self.ndim) for each in dims]):
        size = self.sizes[dim]
        moved = context.snapshot(remainder(shift, maximum(size, 1)))
        rest = size - moved
        if dim == self.ndim - 1 or self.order != row_major(self.ndim) or self.sizes[-1].value:
            pieces = [window(self, dim, rest, moved), window(self, dim, ZERO, rest)]
            self = joined(context, pieces, dim)
        else:
            self = _rows_rotated(context, self, dim, moved)
    return self


def _rows_rotated(context: Context, tensor: Tensor, dim: int, moved: Expr) -> Tensor:
    """It needs no copy, since the innermost loop still reads neighbours."""
    read, size = tensor.reader(), tensor.sizes[dim]

    def element(at: Index) -> Expr:
        return read(spliced(at, dim, at[dim] - moved + select(at[dim] < moved, size, 0)))

    return context.define(tensor.dtype, tensor.sizes, element)


@rule("repeat")
def repeat(context: Context, self: Tensor, repeats: list[Expr]) -> Any:
    if len(repeats) < self.ndim:
        return NotImplemented
    while self.ndim < len(repeats):
        self = unsqueeze(context, self, 0)
    sizes, read = [times * size for times, size in zip(repeats, self.sizes)], self.reader()
    context.frame.check_shape([*repeats, *self.sizes])
    if all(ONE in pair for pair in zip(repeats, self.sizes)):
        return context.define(self.dtype, sizes, read)
    result, own = context.allocate(self.dtype, sizes), self.sizes
    tiled = result.view(
        [each for pair in zip(repeats, own) for each in pair],
        lambda at: [tile * size + within for tile, within, size in zip(at[::2], at[1::2], own)],
    )
    context.fill([(context.memories([tiled])[0], lambda at: read(at[1::2]))])
    return result
