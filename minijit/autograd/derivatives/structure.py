"""Derivatives of views, copies, and the operators that join or rearrange tensors."""

from __future__ import annotations

import itertools

from minijit.autograd.derivatives.declare import (
    DOUBLE,
    LONG,
    Call,
    constant,
    derivative,
    expansion,
    fixed,
    nothing,
    product,
    same,
    wrap_dim,
    zeros,
)
from minijit.registry.decomposition import Traced, is_tensor

constant(
    "detach prim::data zeros_like ones_like empty_like full_like rand_like randn_like randint_like "
    "new_zeros new_ones new_empty new_full new_empty_strided"
)
derivative(
    "clone contiguous alias to _to_copy type_as cpu expand expand_as lift_fresh lift_fresh_copy "
    "resolve_conj resolve_neg positive to_dense",
    self=same,
    other=None,
)
derivative("as_tensor", data=same)
derivative("copy copy_", self=nothing, src=same, other=same)
derivative("fill fill_", self=nothing, value=same)
derivative(
    "zero_ uniform_ normal_ bernoulli_ exponential_ cauchy_ geometric_ log_normal_ random_",
    self=nothing,
)
derivative(
    "view view_as reshape reshape_as flatten unflatten ravel squeeze unsqueeze",
    self=lambda g, self: g.reshape(self.shape),
    other=None,
)
derivative(
    "transpose t numpy_T mT mH matrix_H flip fliplr flipud tril triu",
    self=lambda g, call: call(self=g),
)
derivative("permute", self=lambda g, dims: g.permute(_inverse([wrap_dim(d, g) for d in dims])))
derivative("movedim", self=lambda g, source, destination: g.movedim(destination, source))
derivative("roll", self=lambda g, shifts, dims: g.roll([-each for each in shifts], dims))
derivative("rot90", self=lambda g, k, dims: g.rot90(-k, dims))
derivative("diag_embed", self=lambda g, offset, dim1, dim2: g.diagonal(offset, dim1, dim2))
derivative("sum_to_size", self=lambda g, self: g.expand(self.shape))
derivative("pixel_shuffle", self=lambda g, upscale_factor: g.pixel_unshuffle(upscale_factor))
derivative("pixel_unshuffle", self=lambda g, downscale_factor: g.pixel_shuffle(downscale_factor))


def _inverse(order: list[int]) -> list[int]:
    return [order.index(each) for each in range(len(order))]


@expansion("squeeze", always=True)
def _squeeze(self: Traced, dim: Traced = None) -> Traced:
    """Its result's rank depends on sizes, which a trace has to guard."""
    dims = range(self.dim()) if dim is None else dim if type(dim) is list else [dim]
    wrapped = {each % self.dim() for each in dims if -self.dim() <= each < self.dim()}
    if len(wrapped) != len(dims):
        return NotImplemented
    sizes = self.shape
    return self.view([size for d, size in enumerate(sizes) if d not in wrapped or size != 1])


# Parts of a tensor.


def placed(g: Traced, dim: int, start: Traced, size: Traced) -> Traced:
    """Put zeros around `g`, so that it lies at `start` in a dimension of this size."""
    if g.size(dim) == size:
        return g
    return g.constant_pad_nd([*[0, 0] * (g.dim() - 1 - dim), start, size - start - g.size(dim)])


def _position(index: Traced, size: Traced) -> Traced:
    return index + size if index < 0 else index


def _of_slice(g: Traced, self: Traced, dim: int, start: Traced, step: int, call: Call) -> Traced:
    if step != 1 or g.size(dim) == 0:
        return through_view(g, self, call)
    start = 0 if start is None else _position(start, self.size(dim))
    return placed(g, wrap_dim(dim, self), start if start > 0 else 0, self.size(dim))


def _of_select(g: Traced, self: Traced, dim: int, index: Traced) -> Traced:
    dim, size = wrap_dim(dim, self), self.size(dim)
    return placed(g.unsqueeze(dim), dim, _position(index, size), size)


def _of_narrow(g: Traced, self: Traced, dim: int, start: Traced) -> Traced:
    start = start.item() if is_tensor(start) else start
    return placed(g, wrap_dim(dim, self), _position(start, self.size(dim)), self.size(dim))


def through_view(g: Traced, self: Traced, call: Call) -> Traced:
    """The gradient of a view that shows no element twice."""
    whole = zeros(g, self)
    call(self=whole).copy_(g)
    return whole


def _filled(g: list[Traced], result: list[Traced]) -> list[Traced]:
    some = next(each for each in g if each is not None)
    return [zeros(some, like) if each is None else each for each, like in zip(g, result)]


def _of_split(g: list[Traced], self: Traced, result: list[Traced], dim: int, call: Call) -> Traced:
    if sum(each.size(dim) for each in result) != self.size(dim):  # the pieces overlap
        return moved(g, self, call)
    pieces = _filled(g, result)
    return pieces[0].call("aten::cat", pieces, dim)


def _of_unbind(g: list[Traced], result: list[Traced], dim: int) -> Traced:
    pieces = _filled(g, result)
    return pieces[0].call("aten::stack", pieces, dim)


expansion("linalg_diagonal")(lambda self, offset, dim1, dim2: self.diagonal(offset, dim1, dim2))
derivative("slice", self=_of_slice)
derivative("select", self=_of_select)
derivative("narrow narrow_copy", self=_of_narrow)
derivative("diagonal", self=through_view)
derivative("split split_with_sizes chunk tensor_split", self=_of_split)
derivative("unbind", self=_of_unbind)
derivative(
    "select_scatter slice_scatter diagonal_scatter",
    self=lambda g, src, call: call(self=g, src=zeros(g, src)),
    src=lambda g, src, call: moved(
        g, src, lambda self: call(self=self.new_zeros(g.shape), src=self)
    ),
)


# Joining.


def _of_cat(g: Traced, tensors: list[Traced], dim: int) -> list[Traced]:
    # An empty vector may be joined to a tensor of any rank.
    sizes = [each.size(dim) if each.dim() == g.dim() else 0 for each in tensors]
    starts = itertools.accumulate([0, *sizes])
    return [
        g.narrow(dim, start, size) if each.dim() == g.dim() else zeros(g, each)
        for each, start, size in zip(tensors, starts, sizes)
    ]


def _of_repeat(g: Traced, self: Traced, repeats: Traced = None, dims: Traced = None) -> Traced:
    counts = dims if repeats is None else repeats
    counts = [*[1] * (g.dim() - len(counts)), *counts]
    sizes = [*[1] * (g.dim() - self.dim()), *self.shape]
    tiles = g.reshape([each for pair in zip(counts, sizes) for each in pair])
    return tiles.sum(list(range(0, tiles.dim(), 2))) if counts else g


def _of_pad(g: Traced, self: Traced, pad: Traced, call: Call, mode: str = "constant") -> Traced:
    if mode == "constant":
        return g.constant_pad_nd([-each for each in pad])
    return moved(g, self, call)


def _of_grids(g: list[Traced], tensors: list[Traced], indexing: str = "ij") -> list[Traced]:
    axes = list(range(len(tensors)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    return [
        None if each is None else each.movedim(axis, 0).reshape([own.numel(), -1]).sum([1])
        for each, own, axis in zip(g, tensors, axes)
    ]


derivative("cat", tensors=_of_cat)
derivative("stack", tensors=lambda g, dim: g.unbind(dim))
derivative("repeat tile", self=_of_repeat)
derivative("pad constant_pad_nd", self=_of_pad)
derivative("meshgrid", tensors=_of_grids)


@expansion("broadcast_tensors", always=True)
def _broadcast(tensors: list[Traced]) -> list[Traced]:
    shape = [1] * max((each.dim() for each in tensors), default=0)
    for each in tensors:
        for dim, size in enumerate(each.shape, -each.dim()):
            shape[dim] = size if shape[dim] == 1 else shape[dim]
    return [each.expand(shape) for each in tensors]


def _at_least(tensor: Traced, rank: int) -> Traced:
    for dim in (0, 0, 2)[tensor.dim() : rank]:
        tensor = tensor.unsqueeze(dim)
    return tensor


@expansion("atleast_1d atleast_2d atleast_3d", always=True)
def _all_at_least(call: Call, self: Traced = None, tensors: Traced = None) -> Traced:
    rank = int(call.operator.name[-2])
    return _at_least(self, rank) if tensors is None else [_at_least(v, rank) for v in tensors]


def _joined(tensors: list[Traced], dim: int) -> Traced:
    return tensors[0].call("aten::cat", tensors, dim)


expansion("hstack")(
    lambda tensors: _joined(t := [_at_least(v, 1) for v in tensors], int(t[0].dim() > 1))
)
expansion("vstack")(lambda tensors: _joined([_at_least(each, 2) for each in tensors], 0))
expansion("dstack")(lambda tensors: _joined([_at_least(each, 3) for each in tensors], 2))
expansion("column_stack")(
    lambda tensors: _joined([v if v.dim() > 1 else v.reshape([-1, 1]) for v in tensors], 1)
)


@expansion("block_diag")
def _block_diag(tensors: list[Traced]) -> Traced:
    blocks = [_at_least(each, 2) for each in tensors]
    *starts, width = itertools.accumulate([0, *(each.size(1) for each in blocks)])
    return _joined([placed(each, 1, start, width) for each, start in zip(blocks, starts)], 0)


@expansion("pad_sequence")
def _pad_sequence(
    sequences: list[Traced], batch_first: bool, padding_value: Traced, padding_side: str
) -> Traced:
    longest, order = max(each.size(0) for each in sequences), 1 if padding_side == "right" else -1
    padded = [
        v.constant_pad_nd(
            [*[0, 0] * (v.dim() - 1), *[0, longest - v.size(0)][::order]], padding_value
        )
        for v in sequences
    ]
    return padded[0].call("aten::stack", padded, 0 if batch_first else 1)


@expansion("diff")
def _diff(self: Traced, n: int, dim: int, prepend: Traced, append: Traced) -> Traced:
    if (n := fixed(n)) > 0:
        self = _joined([each for each in (prepend, self, append) if each is not None], dim)
    for _ in range(n):
        self = self.slice(dim, 1) - self.slice(dim, 0, -1)
    return self


# Any other operator that only moves elements.


def moved(g: Traced, self: Traced, call: Traced) -> Traced:
    """The gradient of an operator that copies elements of `self`, and fills the rest with zeros.

    Run on the numbers of the elements, it tells where each of its result's came from.
    """
    gradients = g if type(g) is list else [g]
    some, count = next(each for each in gradients if each is not None), product(self.shape)
    numbers = some.call("aten::arange", 1, count + 1, dtype=DOUBLE).view(self.shape)
    sources, total = call(self=numbers), some.new_zeros([count + 1])
    for each, source in zip(gradients, sources if type(g) is list else [sources]):
        if each is not None:
            total = total.index_add(0, source.reshape([-1]).to(LONG), each.reshape([-1]))
    return total.slice(0, 1).view(self.shape)


def _of_strided(g: Traced, self: Traced, call: Call) -> Traced:
    if not self.is_contiguous() or self.storage_offset() != 0:
        raise NotImplementedError("`aten::as_strided` has no derivative for a view")
    return moved(g, self, call)


derivative("as_strided", self=_of_strided)
derivative(
    "unfold im2col diag diagflat take take_along_dim masked_select repeat_interleave hsplit vsplit "
    "dsplit channel_shuffle reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
    "replication_pad2d replication_pad3d alias_copy diagonal_copy expand_copy permute_copy "
    "select_copy slice_copy split_copy split_with_sizes_copy squeeze_copy t_copy transpose_copy "
    "unbind_copy unfold_copy unsqueeze_copy view_copy",
    self=moved,
)
