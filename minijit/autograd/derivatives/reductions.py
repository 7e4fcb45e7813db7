"""Derivatives of reductions, scans and sorts."""

from __future__ import annotations

import math

from minijit.autograd.derivatives.declare import (
    derivative,
    expansion,
    fixed,
    only,
    product,
    wrap_dim,
    zeros,
)
from minijit.registry.decomposition import Traced


def _dims(self: Traced, dim: Traced) -> list[int]:
    """The dimensions that are reduced. None, and an empty list, stand for all."""
    if dim is None or dim == [] or self.dim() == 0:
        return list(range(self.dim()))
    return sorted(wrap_dim(each, self) for each in (dim if type(dim) is list else [dim]))


def _kept(reduced: Traced, self: Traced, dim: Traced) -> Traced:
    """A result or its gradient, as `keepdim` would have left it."""
    if reduced.dim() != self.dim():
        for each in _dims(self, dim):
            reduced = reduced.unsqueeze(each)
    return reduced


def _total(values: Traced, dim: Traced) -> Traced:
    return values.sum(_dims(values, dim), True)


def _of_sum(g: Traced, self: Traced, dim: Traced = None) -> Traced:
    return _kept(g, self, dim).expand(self.shape)


def _of_mean(g: Traced, self: Traced, dim: Traced = None) -> Traced:
    return _of_sum(g / product([self.size(each) for each in _dims(self, dim)]), self, dim)


def _among_ties(g: Traced, self: Traced, result: Traced, dim: Traced = None) -> Traced:
    """Share the gradient among the elements that equal the result."""
    result = _kept(result, self, dim)
    is_chosen = (self == result) | (self.isnan() & result.isnan())
    return _kept(g, self, dim) / _total(is_chosen, dim) * is_chosen


def _of_choice(g: Traced, self: Traced, result: Traced, dim: Traced = None) -> Traced:
    """The gradient of an operator that gives values, and with a `dim` also their indices."""
    if type(g) is not list:
        return _among_ties(g, self, result)
    chosen, indices = _kept(g[0], self, dim), _kept(result[1], self, dim)
    return zeros(chosen, self).scatter_add(dim, indices, chosen)


def _of_prod(g: Traced, self: Traced, dim: Traced = None) -> Traced:
    """Multiply by the products before and after each element: there may be zeros to divide by."""
    if self.dim() == 0 or self.numel() == 0:
        return _of_sum(g, self, dim)
    line, axis = (self.reshape([-1]), 0) if dim is None else (self, dim)
    line = line.to(g.dtype)

    def before(values: Traced) -> Traced:
        parts = [values.narrow(axis, 0, 1).ones_like(), values.slice(axis, 0, -1)]
        return g.call("aten::cat", parts, axis).cumprod(axis)

    others = before(line) * before(line.flip([axis])).flip([axis])
    return _kept(g, self, dim) * others.reshape(self.shape)


def _from_the_end(g: Traced, dim: int) -> Traced:
    return g.flip([dim]).cumsum(dim).flip([dim]) if g.dim() else g


def _of_cumprod(g: Traced, self: Traced, dim: int, result: Traced) -> Traced:
    """Up to the first zero, divide. At it, take the products without it. Past it there is none."""
    count = (self == 0).cumsum(dim)
    is_first = (self == 0) & (count == 1)
    before = _from_the_end(g * result, dim) / self.where(count == 0, 1.0)
    at = _from_the_end(g * self.where(~is_first, 1.0).cumprod(dim), dim)
    return before.where(count == 0, only(is_first, at))


def _of_norm(g: Traced, self: Traced, result: Traced, p: Traced, dim: Traced) -> Traced:
    p, g, norm = 2 if p is None else fixed(p), _kept(g, self, dim), _kept(result, self, dim)
    if p == 0:
        return None
    if p == 1:
        return g * self.sgn().conj()
    if math.isinf(p):
        return self.sgn().conj() * _among_ties(g, self.abs(), norm, dim)
    scale = only(norm != 0, g / (norm if p == 2 else norm ** (p - 1)).where(norm != 0, 1.0))
    if p == 2:
        return self.conj() * scale
    return self.sgn().conj() * only(self != 0, self.abs() ** (p - 1)) * scale


derivative("sum", self=_of_sum)
derivative("mean", self=_of_mean)
derivative("prod", self=_of_prod)
derivative("amax amin", self=_among_ties)
derivative("max min median nanmedian mode kthvalue sort topk cummax cummin", self=_of_choice)
derivative("cumsum", self=_from_the_end)
derivative("cumprod", self=_of_cumprod)
derivative("norm", self=lambda g, self, result, p, dim=None: _of_norm(g, self, result, p, dim))
derivative(
    "linalg_vector_norm", self=lambda g, self, result, ord, dim: _of_norm(g, self, result, ord, dim)
)
derivative(
    "logsumexp",
    self=lambda g, self, result, dim: _kept(g, self, dim) * (self - _kept(result, self, dim)).exp(),
)
derivative(
    "softmax _safe_softmax",
    self=lambda g, result, dim: result * (g - _total(g * result, dim)),
)
derivative("log_softmax", self=lambda g, result, dim: g - result.exp() * _total(g, dim))
expansion("nanmean")(
    lambda self, dim, keepdim, dtype: (
        self.nansum(dim, keepdim, dtype=dtype) / (~self.isnan()).sum(dim, keepdim)
    )
)
expansion("msort")(lambda self: self.sort(0)[0])
expansion("cumsum_")(lambda self, dim: self.copy_(self.cumsum(dim)))
expansion("cumprod_")(lambda self, dim: self.copy_(self.clone().cumprod(dim)))


def _of_log_scan(g: Traced, self: Traced, result: Traced, dim: int) -> Traced:
    def part(weights: Traced) -> Traced:
        logs = weights.where(weights > 0, 1.0).log().where(weights > 0, -1e30) - result
        logs = logs.flip([dim]).logcumsumexp(dim).flip([dim])
        return (logs + self).exp()

    return part(g) - part(-g) if g.dim() else g


derivative("logcumsumexp", self=_of_log_scan, real_only=True)


@expansion("std")
def _std(self: Traced, call: Traced) -> Traced:
    """Where nothing varies, the gradient is zero instead of a square root's infinity."""
    names = [each.name for each in call.operator.schema.arguments][1:]
    variance = self.var(**{name: call.known[name] for name in names})
    return only(variance != 0, variance.where(variance != 0, 1.0).sqrt())
