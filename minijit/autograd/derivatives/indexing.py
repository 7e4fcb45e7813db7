"""Derivatives of the operators that read or write elements at given indices."""

from __future__ import annotations

from minijit.autograd.derivatives.declare import (
    LONG,
    derivative,
    expansion,
    only,
    same,
    zeros,
)
from minijit.autograd.derivatives.structure import moved
from minijit.registry.decomposition import Traced


def _of_index(g: Traced, self: Traced, indices: list[Traced]) -> Traced:
    *leading, last = indices
    if last is not None and last.dim() == 1 and last.dtype.kind == "i" and _are_none(leading):
        dim = len(leading)
        return zeros(g, self).index_add(dim, (last + self.size(dim)).where(last < 0, last), g)
    return zeros(g, self).index_put(indices, g, True)


def _are_none(indices: list[Traced]) -> bool:
    return all(each is None for each in indices)


def _of_embedding(
    g: Traced, weight: Traced, indices: Traced, padding_idx: int, scale_grad_by_freq: bool
) -> Traced:
    rows = indices.reshape([-1])
    g = g.reshape([rows.size(0), *weight.shape[1:]])
    if scale_grad_by_freq:
        counts = g.new_zeros([weight.size(0)]).index_add(0, rows, g.new_ones(rows.shape))
        g = g / counts.index_select(0, rows).unsqueeze(1)
    if padding_idx >= 0:
        g = only((rows != padding_idx).unsqueeze(1), g)
    return zeros(g, weight).index_add(0, rows, g)


def _gathered(g: Traced, dim: int, index: Traced, src: Traced) -> Traced:
    """The gradient of what was scattered. Only a corner of `src` is, if the index is smaller."""
    if index.numel() == 0:
        return zeros(g, src)
    found = g.gather(dim, index)
    if found.dim() != src.dim():
        return found.sum() if src.dim() == 0 else found.reshape(src.shape)
    missing = [size - own for size, own in zip(src.shape, found.shape)]
    if all(each == 0 for each in missing):
        return found
    return found.constant_pad_nd([n for each in missing[::-1] for n in (0, each)])


def _selected(g: Traced, dim: int, index: Traced, source: Traced, alpha: Traced = 1) -> Traced:
    found = g.index_select(dim, index).reshape(source.shape)
    return found if alpha == 1 else found * alpha


def _unscattered(g: Traced, dim: int, index: Traced, reduce: str = "") -> Traced:
    _refuse_reducing(reduce)
    return g.scatter(dim, index, 0)


def _scattered(g: Traced, dim: int, index: Traced, src: Traced, reduce: str = "") -> Traced:
    _refuse_reducing(reduce)
    return _gathered(g, dim, index, src)


def _refuse_reducing(reduce: str) -> None:
    if reduce:
        raise NotImplementedError("`aten::scatter` has no derivative with `reduce`")


derivative("index", self=_of_index)
derivative("embedding", weight=_of_embedding)
derivative("gather", self=lambda g, self, dim, index: zeros(g, self).scatter_add(dim, index, g))
derivative(
    "index_select",
    self=lambda g, self, dim, index: zeros(g, self).index_add(dim, index.reshape([-1]), g),
)
derivative(
    "index_put index_put_ _index_put_impl_",
    self=lambda g, indices, accumulate: g if accumulate else g.index_put(indices, g.new_zeros([])),
    values=lambda g, indices: g.index(indices),
)
derivative("scatter scatter_", self=_unscattered, src=_scattered)
derivative("scatter_add scatter_add_", self=same, src=_gathered)
derivative("index_add index_add_", self=same, source=_selected)
derivative("index_copy", self=lambda g, dim, index: g.index_fill(dim, index, 0), source=_selected)
derivative(
    "index_fill",
    self=lambda g, dim, index: g.index_fill(dim, index, 0),
    value=lambda g, dim, index: (g * g.zeros_like().index_fill(dim, index, 1)).sum(),
)
derivative(
    "masked_scatter masked_scatter_",
    self=lambda g, mask: g.masked_fill(mask, 0),
    source=lambda g, source, call: moved(
        g, source, lambda self: self.new_zeros(g.shape).masked_scatter(call.known["mask"], self)
    ),
)


# Scatters that reduce.


def _shares(g: Traced, call: Traced, result: Traced) -> tuple[Traced, Traced]:
    """The gradients of `self` and `src` in `scatter_reduce`."""
    self, dim, index, src, reduce, include_self = (
        call.known[name] for name in ("self", "dim", "index", "src", "reduce", "include_self")
    )
    own, theirs = g.ones_like(), g.new_ones(index.shape)
    if reduce == "prod":
        raise NotImplementedError("`aten::scatter_reduce` has no derivative for a product")
    if reduce in ("amax", "amin"):
        own, theirs = (self == result).to(g.dtype), (src == result.gather(dim, index)).to(g.dtype)
    counted = own
    if not include_self:
        own = own.scatter(dim, index, 0)
        counted = own if reduce == "mean" else counted
    if reduce != "sum":
        g = g / counted.scatter_add(dim, index, theirs)
    return g * own, _gathered(g, dim, index, src) * (theirs if "am" in reduce else 1)


derivative(
    "scatter_reduce",
    self=lambda g, call, result: _shares(g, call, result)[0],
    src=lambda g, call, result: _shares(g, call, result)[1],
)


@expansion("index_reduce")
def _index_reduce(
    self: Traced, dim: int, index: Traced, source: Traced, reduce: str, include_self: bool
) -> Traced:
    shape = [-1 if d == dim % self.dim() else 1 for d in range(self.dim())]
    spread = index.to(LONG).reshape(shape if self.dim() else []).expand(source.shape)
    return self.scatter_reduce(dim, spread, source, reduce, include_self=include_self)
