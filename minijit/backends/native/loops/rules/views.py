"""Views, which are arithmetic on indices, and what can be asked of a tensor's shape."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from minijit.backends.native.loops.form import arithmetic
from minijit.backends.native.loops.form.arithmetic import clamp, every, maximum, minimum
from minijit.backends.native.loops.form.expressions import (
    FALSE,
    ONE,
    ZERO,
    Expr,
    constant,
    product,
    select,
)
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import (
    Index,
    Items,
    Pieces,
    Tensor,
    UnsupportedError,
    dense_strides,
    order_with,
    row_major,
)
from minijit.values import INT_MAX

_MOST_CHUNKS = 64


def wrap(dim: int, rank: int) -> int:
    if not -rank <= dim < rank:
        raise UnsupportedError(f"there is no dimension {dim}")
    return dim % rank


def spliced(items: Sequence[Expr], dim: int, *new: Expr, count: int = 1) -> Index:
    """The items, with `count` of them from `dim` on replaced by `new`."""
    return (*items[:dim], *new, *items[dim + count :])


@rule("size")
def size(context: Context, self: Tensor, dim: int | None = None) -> Expr | Items:
    return Items(self.sizes) if dim is None else self.sizes[wrap(dim, self.ndim)]


@rule("len")
def length(context: Context, t: Tensor) -> Expr:
    return t.sizes[wrap(0, t.ndim)]


@rule("numel")
def numel(context: Context, self: Tensor) -> Expr:
    return product(self.sizes)


@rule("dim is_floating_point prim::dtype")
def fixed_property(context: Context, arguments: Sequence[Any]) -> Any:
    if not isinstance(arguments[0], Tensor):
        return NotImplemented
    return constant(context.probe())


def picked(tensor: Tensor, dim: int, position: Expr) -> Tensor:
    return tensor.view(spliced(tensor.sizes, dim), lambda at: spliced(at, dim, position, count=0))


def window(tensor: Tensor, dim: int, start: Expr, count: Expr, step: Expr = ONE) -> Tensor:
    sizes = spliced(tensor.sizes, dim, count)
    return tensor.view(sizes, lambda at: spliced(at, dim, start + at[dim] * step))


@rule("select")
def select_(context: Context, self: Tensor, dim: int, index: Expr) -> Tensor:
    dim = wrap(dim, self.ndim)
    return picked(self, dim, context.position(index, self.sizes[dim]))


def slice_bounds(
    context: Context, size: Expr, start: Expr | None, end: Expr | None
) -> tuple[Expr, Expr]:
    """Where a slice starts, and how far it reaches.

    Slices mostly lie within their tensors, and then `x[1:]` is seen to be as long as `x[:-1]`.
    """
    start = ZERO if start is None else start
    end = size if end is None or end.value == INT_MAX else end
    first, last = (each + size if (each.value or 0) < 0 else each for each in (start, end))
    inside = (first >= 0) & (first <= last) & (last <= size)
    patience = 2 if last - first is ONE else 1  # only a size that is known to be 1 broadcasts
    if (first is ZERO and last is size) or context.speculate(inside, patience):
        return first, last - first
    first, last = (clamp(select(each < 0, each + size, each), 0, size) for each in (start, end))
    return context.snapshot(first), context.snapshot(maximum(last - first, 0))


@rule("slice")
def slice_(
    context: Context, self: Tensor, dim: int, start: Expr | None, end: Expr | None, step: Expr
) -> Tensor:
    dim = wrap(dim, self.ndim)
    context.check((step > 0) & (step < 2**31))
    first, reach = slice_bounds(context, self.sizes[dim], start, end)
    return window(self, dim, first, arithmetic.ceil_divide(reach, step), step)


@rule("py::reversed_view")
def reversed_view(context: Context, self: Tensor, dim: int) -> Tensor:
    dim = wrap(dim, self.ndim)
    return window(self, dim, self.sizes[dim] - 1, self.sizes[dim], constant(-1))


@rule("narrow")
def narrow(context: Context, self: Tensor, dim: int, start: Expr, length: Expr) -> Tensor:
    dim = wrap(dim, self.ndim)
    size = self.sizes[dim]
    first = select(start < 0, start + size, start)
    context.check((first >= 0) & (first <= size) & (length >= 0) & (length <= size - first))
    return window(self, dim, first, length)


def permuted(tensor: Tensor, dims: Sequence[int]) -> Tensor:
    back = sorted(range(len(dims)), key=dims.__getitem__)
    return tensor.view([tensor.sizes[dim] for dim in dims], lambda at: [at[dim] for dim in back])


@rule("transpose")
def transpose(context: Context, self: Tensor, dim0: int, dim1: int) -> Tensor:
    dims, first, second = list(range(self.ndim)), wrap(dim0, self.ndim), wrap(dim1, self.ndim)
    dims[first], dims[second] = second, first
    return permuted(self, dims)


@rule("permute")
def permute(context: Context, self: Tensor, dims: list[int]) -> Tensor:
    context.probe()
    return permuted(self, [wrap(dim, self.ndim) for dim in dims])


@rule("t numpy_T")
def reversed_dims(context: Context, self: Tensor) -> Tensor:
    context.probe()
    return permuted(self, range(self.ndim)[::-1])


@rule("mT")
def transposed_matrices(context: Context, self: Tensor) -> Tensor:
    return transpose(context, self, -2, -1)


@rule("unsqueeze")
def unsqueeze(context: Context, self: Tensor, dim: int) -> Tensor:
    dim = wrap(dim, self.ndim + 1)
    return self.view(spliced(self.sizes, dim, ONE, count=0), lambda at: spliced(at, dim))


def without(tensor: Tensor, dims: Sequence[int]) -> Tensor:
    """Without these dimensions, whose size is 1."""
    for dim in sorted(set(dims), reverse=True):
        tensor = picked(tensor, dim, ZERO)
    return tensor


@rule("squeeze")
def squeeze(context: Context, self: Tensor, dim: int | list[int] | None = None) -> Tensor:
    context.probe()
    given = range(self.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    dims = [wrap(each, self.ndim) for each in given]
    context.check(every(self.sizes[d].differs(1) for d in dims if self.sizes[d] is not ONE))
    return without(self.view(self.sizes, tuple), [d for d in dims if self.sizes[d] is ONE])


@rule("expand")
def expand(context: Context, self: Tensor, size: list[Expr]) -> Tensor:
    extra = len(size) - self.ndim
    if extra < 0:
        raise UnsupportedError("it has too few sizes")
    pairs = zip(size[extra:], self.sizes)
    sizes = [*size[:extra], *(own if new.value == -1 else new for new, own in pairs)]
    context.frame.check_shape(sizes)
    context.stretch(self, tuple(sizes))
    own = self.sizes
    return self.view(sizes, lambda at: [ZERO if n is ONE else i for i, n in zip(at[extra:], own)])


@rule("meshgrid")
def meshgrid(context: Context, tensors: list[Tensor], indexing: str = "ij") -> Any:
    context.probe()
    if any(each.ndim != 1 for each in tensors):
        return NotImplemented
    dims = list(range(len(tensors)))
    if indexing == "xy":
        dims[:2] = dims[:2][::-1]
    sizes = [tensors[dim].sizes[0] for dim in dims]
    return Items([t.view(sizes, itemgetter(slice(dim, dim + 1))) for t, dim in zip(tensors, dims)])


@rule("diagonal")
def diagonal(context: Context, self: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    context.probe()
    pair = [wrap(dim1, self.ndim), wrap(dim2, self.ndim)]
    moved = permuted(self, [*(dim for dim in range(self.ndim) if dim not in pair), *pair])
    *lead, rows, columns = moved.sizes
    down, across = max(-offset, 0), max(offset, 0)
    count = minimum(rows - down, columns - across)
    context.check(count >= 0)
    return moved.view([*lead, count], lambda at: [*at[:-1], at[-1] + down, at[-1] + across])


@rule("unfold")
def unfold(context: Context, self: Tensor, dimension: int, size: Expr, step: Expr) -> Tensor:
    if context.gives_written:
        raise UnsupportedError("its windows may overlap, and are written")
    dim = wrap(dimension, self.ndim)
    context.check((step > 0) & (size >= 0) & (size <= self.sizes[dim]))
    count = arithmetic.truncated_quotient(self.sizes[dim] - size, step) + 1
    sizes = [*spliced(self.sizes, dim, count), size]
    return self.view(sizes, lambda at: spliced(at[:-1], dim, at[dim] * step + at[-1]))


@rule("detach alias")
def alias(context: Context, self: Tensor) -> Tensor:
    return self.view(self.sizes, tuple)


# The same elements under another shape.


def _resolved(context: Context, count: Expr, sizes: Sequence[Expr]) -> list[Expr]:
    """The sizes, with any -1 replaced by what gives `count` elements."""
    given = [each for each in sizes if each.value != -1]
    if len(given) < len(sizes) - 1:
        raise UnsupportedError("only one size may be -1")
    context.frame.check_shape(given)
    if len(given) == len(sizes):
        return given
    context.check(product(given) > 0)
    missing = context.snapshot(arithmetic.divide_sizes(count, product(given)))
    return [missing if each.value == -1 else each for each in sizes]


def reshaped(context: Context, tensor: Tensor, sizes: Sequence[Expr], may_copy: bool) -> Tensor:
    """The tensor under other sizes. Splitting is index arithmetic, but merging needs memory."""
    old = [dim for dim, each in enumerate(tensor.sizes) if each is not ONE]
    new = [dim for dim, each in enumerate(sizes) if each is not ONE]
    kept: dict[int, int] = {}
    for end in (0, -1):
        while old and new and tensor.sizes[old[end]] is sizes[new[end]]:
            kept[old.pop(end)] = new.pop(end)
    parts = [sizes[dim] for dim in new]
    context.frame.same_size(product(tensor.sizes[dim] for dim in old), product(parts))
    steps = dict(zip(new, dense_strides(parts, row_major(len(parts)))))
    if len(old) < 2:

        def locate(at: Index) -> list[Expr]:
            split = sum((at[dim] * step for dim, step in steps.items()), ZERO)
            own = range(tensor.ndim)
            return [at[kept[d]] if d in kept else split if d in old else ZERO for d in own]

        return tensor.view(sizes, locate)
    if may_copy and context.copies(tensor, _must_copy(tensor, old, parts), _are_one(tensor, old)):
        tensor = context.define(tensor.dtype, tensor.sizes, tensor.reader())
    (memory,) = context.memories([tensor])
    context.check(_are_one(tensor, old))
    strides = {dim: step * memory.strides[old[-1]] for dim, step in steps.items()}
    strides.update({dim: memory.strides[source] for source, dim in kept.items()})
    places = {**{source: [dim] for source, dim in kept.items()}, old[-1]: new}
    ranked = [dim for source in memory.order for dim in places.get(source, ())]
    shape: dict[str, Any] = {"sizes": tuple(sizes), "order": order_with(ranked, len(sizes))}
    shape["strides"] = tuple(strides.get(dim, ZERO) for dim in range(len(sizes)))
    return Tensor.of(replace(memory, **shape, is_owner=False))


def _are_one(tensor: Tensor, dims: Sequence[int]) -> Expr:
    """Whether memory walks through `dims` as through one dimension."""
    sizes, strides = tensor.sizes, tensor.strides
    return every(strides[a].equals(strides[b] * sizes[b]) for a, b in itertools.pairwise(dims))


def _must_copy(tensor: Tensor, dims: Sequence[int], parts: Sequence[Expr]) -> Expr:
    """Whether two of `dims` that do not walk as one have to, to become `parts`."""
    sizes, strides, found = tensor.sizes, tensor.strides, FALSE
    for count, (outer, inner) in enumerate(itertools.pairwise(dims), 1):
        before = product(sizes[dim] for dim in dims[:count])
        is_merged = every(before.differs(product(parts[:n])) for n in range(1, len(parts)))
        is_apart = strides[outer].differs(strides[inner] * sizes[inner])
        found |= is_merged & is_apart & (sizes[outer] > 1) & (sizes[inner] > 1)
    return found


@rule("view")
def view(context: Context, self: Tensor, size: list[Expr]) -> Tensor:
    return reshaped(context, self, _resolved(context, product(self.sizes), size), may_copy=False)


@rule("reshape")
def reshape(context: Context, self: Tensor, shape: list[Expr]) -> Tensor:
    return reshaped(context, self, _resolved(context, product(self.sizes), shape), may_copy=True)


@rule("view_as", may_copy=False)
@rule("reshape_as", may_copy=True)
def reshape_as(context: Context, self: Tensor, other: Tensor, *, may_copy: bool) -> Tensor:
    return reshaped(context, self, other.sizes, may_copy)


@rule("flatten")
def flatten(context: Context, self: Tensor, start_dim: int, end_dim: int) -> Tensor:
    context.probe()
    first, last = wrap(start_dim, self.ndim), wrap(end_dim, self.ndim) + 1
    sizes = spliced(self.sizes, first, product(self.sizes[first:last]), count=last - first)
    return reshaped(context, self, sizes, may_copy=True)


@rule("unflatten")
def unflatten(context: Context, self: Tensor, dim: int, sizes: list[Expr]) -> Any:
    dim = wrap(dim, self.ndim)
    parts = _resolved(context, self.sizes[dim], sizes)
    whole = spliced(self.sizes, dim, *parts)
    return reshaped(context, self, whole, may_copy=True) if parts else NotImplemented


# One tensor into many views.


@rule("unbind")
def unbind(context: Context, self: Tensor, dim: int) -> Pieces:
    dim = wrap(dim, self.ndim)
    return Pieces(self.sizes[dim], lambda position: picked(self, dim, position))


@rule("chunk")
def chunk(context: Context, self: Tensor, chunks: int, dim: int) -> Items | Pieces:
    dim = wrap(dim, self.ndim)
    size = self.sizes[dim]
    if not 0 < chunks <= _MOST_CHUNKS:
        raise UnsupportedError("the number of chunks is out of range")
    piece = arithmetic.divide_sizes(size, constant(chunks))
    is_even = (piece * chunks).equals(size)
    if is_even.value is not False and context.speculate(is_even):
        return Items([window(self, dim, piece * n, piece) for n in range(chunks)])
    return split(context, self, arithmetic.ceil_divide(size, chunks), dim)


@rule("split")
def split(context: Context, self: Tensor, split_size: Expr, dim: int) -> Pieces:
    dim = wrap(dim, self.ndim)
    size = self.sizes[dim]
    context.check((split_size > 0) & (split_size < 2**61) & (size > 0))
    count = arithmetic.ceil_divide(size, split_size)
    is_even = context.speculate((count * split_size).equals(size))

    def piece(position: Expr) -> Tensor:
        start = position * split_size
        return window(
            self, dim, start, split_size if is_even else minimum(split_size, size - start)
        )

    return Pieces(count, piece)


@rule("split split_with_sizes")
def split_by_sizes(context: Context, arguments: Sequence[Any]) -> Any:
    tensor, sizes, dim = arguments
    if not (isinstance(tensor, Tensor) and isinstance(sizes, Items)) or dim.value is None:
        return NotImplemented
    dim = wrap(dim.value, tensor.ndim)
    *starts, total = itertools.accumulate(sizes.values, initial=ZERO)
    context.check(every((each >= 0) & (each <= tensor.sizes[dim]) for each in sizes.values))
    context.frame.same_size(total, tensor.sizes[dim])
    return Items([window(tensor, dim, *each) for each in zip(starts, sizes.values)])
