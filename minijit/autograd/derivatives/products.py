"""Derivatives of products and contractions."""

from __future__ import annotations

import math
from collections.abc import Collection

from minijit.autograd.derivatives.declare import (
    BOOL,
    derivative,
    expansion,
    fixed,
    only,
    product,
    wrap_dim,
)
from minijit.registry.decomposition import Traced, require


def _rows(tensor: Traced) -> Traced:
    return tensor.reshape([product(tensor.shape[:-1]), tensor.size(-1)])


def _of_left(g: Traced, self: Traced, other: Traced) -> Traced:
    if other.dim() == 1:
        return g.unsqueeze(-1) * other
    return (g.unsqueeze(-2) if self.dim() == 1 else g) @ other.mT()


def _of_right(g: Traced, self: Traced, other: Traced) -> Traced:
    if other.dim() == 1:
        return g.unsqueeze(-1) * self
    if self.dim() == 1:
        return self.unsqueeze(-1) * g.unsqueeze(-2)
    return _rows(self).t() @ _rows(g) if other.dim() == 2 else self.mT() @ g


derivative("matmul", self=_of_left, other=_of_right)
derivative("mm bmm", self=lambda g, mat2: g @ mat2.mT(), mat2=lambda g, self: self.mT() @ g)
derivative("mv", self=lambda g, vec: g.unsqueeze(1) * vec, vec=lambda g, self: g @ self)
derivative("dot", self=lambda g, tensor: g * tensor, tensor=lambda g, self: g * self)
expansion("vdot")(lambda self, other: self.conj().dot(other))
derivative(
    "linear",
    self=lambda g, weight: g @ weight if weight.dim() == 2 else g.unsqueeze(-1) * weight,
    weight=lambda g, self, weight: (
        _rows(g).t() @ _rows(self) if weight.dim() == 2 else g.unsqueeze(-1) * self
    ),
    bias=lambda g: g,
)


def _cross(first: Traced, second: Traced, dim: int | None, like: Traced) -> Traced:
    dim = next(d for d, size in enumerate(like.shape) if size == 3) if dim is None else dim
    return first.linalg_cross(second, dim=dim)


derivative(
    "cross linalg_cross",
    self=lambda g, self, other, dim: _cross(other, g, dim, self),
    other=lambda g, self, dim: _cross(g, self, dim, self),
)


def _added(self: Traced, made: Traced, beta: Traced, alpha: Traced) -> Traced:
    made = made if alpha == 1 else made * alpha
    if beta == 0:  # it is ignored, even if it is NaN
        return made + only(self.new_zeros([], dtype=BOOL), self)
    return made + (self if beta == 1 else self * beta)


expansion("addmm")(lambda self, mat1, mat2, beta, alpha: _added(self, mat1.mm(mat2), beta, alpha))
expansion("addmv")(lambda self, mat, vec, beta, alpha: _added(self, mat.mv(vec), beta, alpha))
expansion("addr")(lambda self, vec1, vec2, beta, alpha: _added(self, vec1.outer(vec2), beta, alpha))
expansion("baddbmm")(
    lambda self, batch1, batch2, beta, alpha: _added(self, batch1.bmm(batch2), beta, alpha)
)
expansion("addbmm")(
    lambda self, batch1, batch2, beta, alpha: _added(self, batch1.bmm(batch2).sum([0]), beta, alpha)
)
expansion("linalg_vecdot")(lambda x, y, dim: (x.conj() * y).sum([dim]))


# Contractions. An operand is a tensor with a label for each of its dimensions. They are always
# expanded, so that a trace has only products and views, which native code can fuse.

Operand = tuple[Traced, list[str]]


def _arranged(operand: Operand, labels: list[str]) -> Traced:
    """The tensor with its dimensions in this order, and one of size 1 for each that it lacks."""
    tensor, own = operand
    order = [own.index(each) for each in labels if each in own]
    if order != sorted(order):
        tensor = tensor.permute(order)
    for dim, label in enumerate(labels):
        tensor = tensor if label in own else tensor.unsqueeze(dim)
    return tensor


def _reduced(operand: Operand, needed: Collection[str]) -> Operand:
    """Take the diagonals of repeated labels, and sum over those that are not needed."""
    tensor, labels = operand
    while repeated := next((each for each in labels if labels.count(each) > 1), None):
        first = labels.index(repeated)
        second = labels.index(repeated, first + 1)
        tensor = tensor.diagonal(0, first, second)
        labels = [*(v for d, v in enumerate(labels) if d not in (first, second)), repeated]
    if summed := [dim for dim, each in enumerate(labels) if each not in needed]:
        tensor = tensor.sum(summed)
    return tensor, [each for each in labels if each in needed]


def _contract(left: Operand, right: Operand, needed: Collection[str]) -> Operand:
    left = _reduced(left, {*needed, *right[1]})
    right = _reduced(right, {*needed, *left[1]})
    shared = [each for each in left[1] if each in right[1]]
    batch, summed = (
        [each for each in shared if (each in needed) is kept] for kept in (True, False)
    )
    rows, columns = ([each for each in own if each not in shared] for own in (left[1], right[1]))
    labels = [*batch, *rows, *columns]
    sizes = [dict(zip(own, tensor.shape)) for tensor, own in (left, right)]
    if not summed or any(sizes[0][each] != sizes[1][each] for each in shared):
        terms = _arranged(left, [*labels, *summed]) * _arranged(right, [*labels, *summed])
        return _reduced((terms, [*labels, *summed]), labels)
    size = {**sizes[0], **sizes[1]}

    def matrices(operand: Operand, *groups: list[str]) -> Traced:
        groups = (batch, *groups) if batch else groups
        tensor = _arranged(operand, [each for group in groups for each in group])
        return tensor.reshape([product([size[each] for each in group]) for group in groups])

    made = matrices(left, rows, summed) @ matrices(right, summed, columns)
    return made.reshape([size[each] for each in labels]), labels


def _labels(term: str, count: int) -> list[str]:
    """The labels of a term. Those of an ellipsis count from its end, as broadcasting does."""
    before, _, after = term.partition("...")
    return [*before, *(f".{n}" for n in range(count, 0, -1)), *after]


@expansion("einsum", always=True)
def _einsum(equation: str, tensors: list[Traced], path: list[int] | None) -> Traced:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    counts = [each.dim() - len(term.replace("...", "")) for each, term in zip(tensors, terms)]
    require(len(terms) == len(tensors) and len({each.dtype for each in tensors}) == 1)
    require(all(n == 0 or (n > 0 and "..." in term) for n, term in zip(counts, terms)))
    if not arrow:
        output = "..." + "".join(sorted(v for v in inputs if v.isalpha() and inputs.count(v) == 1))
    wanted = _labels(output, max(counts) if "..." in output else 0)
    operands = [(each, _labels(term, n)) for each, term, n in zip(tensors, terms, counts)]
    require(len(set(wanted)) == len(wanted))
    require(all(any(each in own for _, own in operands) for each in wanted))
    while len(operands) > 1:
        pair = _cheapest_pair(operands, wanted)
        left, right = (operands[each] for each in pair)
        operands = [each for n, each in enumerate(operands) if n not in pair]
        needed = {*wanted, *(label for _, own in operands for label in own)}
        operands.append(_contract(left, right, needed))
    return _arranged(_reduced(operands[0], wanted), wanted)


def _cheapest_pair(operands: list[Operand], wanted: list[str]) -> tuple[int, int]:
    """The two to contract next. Any are right, so the sizes that choose them need no guard."""
    size = {
        v: n for tensor, own in operands for v, n in zip(own, tensor.value.array.shape) if n > 1
    }

    def cost(pair: tuple[int, int]) -> int:
        labels = {label for each in pair for label in operands[each][1]}
        rest = [own for n, (_, own) in enumerate(operands) if n not in pair]
        kept = labels & {*wanted, *(label for own in rest for label in own)}
        return math.prod(size.get(each, 1) for each in kept)

    return min(((a, b) for b in range(len(operands)) for a in range(b)), key=cost)


@expansion("tensordot", always=True)
def _tensordot(self: Traced, other: Traced, dims_self: list[int], dims_other: list[int]) -> Traced:
    left, right = [f"a{d}" for d in range(self.dim())], [f"b{d}" for d in range(other.dim())]
    for own, theirs in zip(dims_self, dims_other, strict=True):
        right[wrap_dim(theirs, other)] = left[own]
    wanted = [each for each in (*left, *right) if (each in left) != (each in right)]
    return _arranged(_contract((self, left), (other, right), wanted), wanted)


@expansion("inner")
def _inner(self: Traced, other: Traced) -> Traced:
    return _tensordot(self, other, [-1], [-1]) if self.dim() and other.dim() else self * other


@expansion("kron")
def _kron(self: Traced, other: Traced) -> Traced:
    rank = max(self.dim(), other.dim())
    left, right = ([*[1] * (rank - each.dim()), *each.shape] for each in (self, other))
    terms = self.reshape([n for each in left for n in (each, 1)])
    terms = terms * other.reshape([n for each in right for n in (1, each)])
    return terms.reshape([a * b for a, b in zip(left, right)])


@expansion("bilinear")
def _bilinear(input1: Traced, input2: Traced, weight: Traced, bias: Traced) -> Traced:
    made = _einsum("...i,oij,...j->...o", [input1, weight, input2], None)
    return made if bias is None else made + bias


@expansion("pdist")
def _pdist(self: Traced, p: Traced) -> Traced:
    first, second = self.call("aten::triu_indices", self.size(0), self.size(0), 1).unbind()
    x1, x2 = (self.index_select(0, each).unsqueeze(1) for each in (first, second))
    return _cdist(x1, x2, p).flatten()


@expansion("cdist")
def _cdist(x1: Traced, x2: Traced, p: Traced) -> Traced:
    differences = x1.unsqueeze(-2) - x2.unsqueeze(-3)
    distances = differences.linalg_vector_norm(fixed(p), [-1])
    return distances + differences.sign().sum([-1]) * 0 if p == 0 else distances
