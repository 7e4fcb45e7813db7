"""Derivatives of inverses, solvers, factorisations and matrix norms."""

from __future__ import annotations

import functools
import math
import operator

from minijit.autograd.derivatives.declare import (
    BOOL,
    Call,
    derivative,
    expansion,
    fixed,
    only,
    wrap_dim,
)
from minijit.registry.decomposition import Traced


def _first(g: Traced) -> Traced:
    return g[0] if type(g) is list else g


def _as_matrix(values: Traced) -> Traced:
    return values.unsqueeze(-1).unsqueeze(-1)


def _of_det(g: Traced, self: Traced) -> Traced:
    """The cofactors. By the singular values they are right for a singular matrix too."""
    if self.size(-1) == 3:
        rows = self.unbind(-2)
        crossed = [rows[n - 2].linalg_cross(rows[n - 1]) for n in range(3)]
        return _as_matrix(g) * g.call("aten::stack", crossed, -2)
    if self.dtype.kind == "c":
        return _as_matrix(g * self.linalg_det()) * self.linalg_inv().mT()
    u, s, vh = self.linalg_svd()
    is_own = g.call("aten::eye", s.size(-1), dtype=BOOL)
    others = s.unsqueeze(-2).where(~is_own, 1.0).prod(-1)
    return _as_matrix(g * (u @ vh).linalg_det().detach()) * ((u * others.unsqueeze(-2)) @ vh)


def _of_inverse(g: Traced, result: Traced) -> Traced:
    return -(inverse := _first(result).mT()) @ _first(g) @ inverse


def _solved(g: Traced, result: Traced, left: bool, call: Call) -> tuple[Traced, Traced]:
    """The gradients of `a` and `b` in the solution of `a @ x = b`."""
    a, b = call.known["self"], call.known["B"]
    is_vector = b.dim() == 1 or (left and b.dim() == a.dim() - 1 and b.shape == a.shape[:-1])
    g, result = (each.unsqueeze(-1) if is_vector else each for each in (_first(g), _first(result)))
    of_b = a.mT().linalg_solve(g.unsqueeze(0), left=left).squeeze(0)
    of_a = -of_b @ result.mT() if left else -result.mT() @ of_b
    return of_a, of_b.squeeze(-1) if is_vector else of_b


def _of_triangle(g: Traced, result: Traced, upper: bool, left: bool, call: Traced) -> Traced:
    of_b = call(self=call.known["self"].mT(), B=g, upper=not upper)
    of_a, offset = -of_b @ result.mT() if left else -result.mT() @ of_b, call.known["unitriangular"]
    return of_a.triu(int(offset)) if upper else of_a.tril(-int(offset))


def _of_cholesky(g: Traced, result: Traced, upper: bool) -> Traced:
    g, lower = (each.mT() if upper else each for each in (_first(g), _first(result)))
    half = (lower.mT() @ g).tril()
    middle = (half + half.tril(-1).mT()) * 0.5
    middle = lower.mT().linalg_solve_triangular(middle, upper=True)
    return lower.linalg_solve_triangular(middle, upper=False, left=False)


def _off_diagonal(top: Traced, gaps: Traced) -> Traced:
    is_own = top.call("aten::eye", top.size(-1), dtype=BOOL)
    return only(~is_own, top / gaps.where(~is_own, 1.0))


def _of_eigh(g: list[Traced], result: list[Traced]) -> Traced:
    (of_values, of_vectors), (values, vectors) = g, result
    middle = 0 if of_values is None else of_values.diag_embed()
    if of_vectors is not None:
        turned = vectors.mT() @ of_vectors
        gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
        middle = middle + _off_diagonal((turned - turned.mT()) * 0.5, gaps)
    return vectors @ middle @ vectors.mT()


def _of_svd(g: list[Traced], result: list[Traced]) -> Traced:
    s, count = result[1], result[1].size(-1)
    u, v = result[0].narrow(-1, 0, count), result[2].narrow(-2, 0, count).mT()
    total = 0 if g[1] is None else (u * g[1].unsqueeze(-2)) @ v.mT()
    gaps = (s * s).unsqueeze(-2) - (s * s).unsqueeze(-1)

    def of_side(gradient: Traced, own: Traced, other: Traced) -> Traced:
        gradient = gradient.narrow(-1, 0, count)
        turned = own.mT() @ gradient
        inside = own @ (_off_diagonal(turned - turned.mT(), gaps) * s.unsqueeze(-2))
        if own.size(-2) > count:
            inside = inside + (gradient - own @ turned) / s.unsqueeze(-2)
        return inside @ other.mT()

    if g[0] is not None:
        total = total + of_side(g[0], u, v)
    return total if g[2] is None else total + of_side(g[2].mT(), v, u).mT()


def _of_qr(g: list[Traced], self: Traced, result: list[Traced], mode: str) -> Traced:
    (q, r), (rows, columns) = result, self.shape[-2:]
    if mode == "r" or columns > rows or (mode == "complete" and rows > columns):
        raise NotImplementedError("`aten::linalg_qr` has no derivative for this mode and shape")
    of_q, of_r = (own.zeros_like() if each is None else each for each, own in zip(g, result))
    lower = (r @ of_r.mT() - of_q.mT() @ q).tril()
    return r.mT().linalg_solve_triangular(
        of_q + q @ (lower + lower.tril(-1).mT()), upper=False, left=False
    )


def _of_slogdet(g: list[Traced], self: Traced) -> Traced:
    return None if g[1] is None else _as_matrix(g[1]) * self.linalg_inv().mT()


def _of_pseudoinverse(g: Traced, self: Traced, result: Traced) -> Traced:
    left, right = result @ g.mT(), g.mT() @ result
    outside = (g.mT() - self @ left) @ result @ result.mT()
    return outside + result.mT() @ result @ (g.mT() - right @ self) - (left @ result).mT()


def _of_exponential(g: Traced, self: Traced) -> Traced:
    """A block of the exponential of a matrix that is twice as large."""
    size, turned = self.size(-1), self.mT()
    rows = [g.call("aten::cat", each, -1) for each in ([turned, g], [g.zeros_like(), turned])]
    return g.call("aten::cat", rows, -2).linalg_matrix_exp().slice(-2, 0, size).slice(-1, size)


derivative("linalg_det", self=_of_det)
derivative("logdet", self=lambda g, self: _as_matrix(g) * self.inverse().mT())
derivative("linalg_inv linalg_inv_ex", self=_of_inverse)
derivative(
    "linalg_solve linalg_solve_ex",
    self=lambda g, result, left, call: _solved(g, result, left, call)[0],
    B=lambda g, result, left, call: _solved(g, result, left, call)[1],
)
derivative(
    "linalg_solve_triangular",
    self=_of_triangle,
    B=lambda g, self, upper, call: call(self=self.mT(), B=g, upper=not upper),
)
derivative("linalg_cholesky linalg_cholesky_ex cholesky", self=_of_cholesky, real_only=True)
derivative("linalg_eigh", self=_of_eigh, real_only=True)
derivative("linalg_svd", self=_of_svd, real_only=True)
derivative("linalg_qr", self=_of_qr, real_only=True)
derivative("linalg_slogdet", self=_of_slogdet, real_only=True)
derivative("linalg_pinv pinverse", self=_of_pseudoinverse, real_only=True)
derivative("linalg_matrix_exp", self=_of_exponential)
expansion("linalg_eigvalsh")(lambda self, call: self.linalg_eigh(call.known["UPLO"])[0])
expansion("linalg_svdvals")(lambda self: self.linalg_svd(False)[1])
expansion("linalg_multi_dot")(lambda tensors: functools.reduce(operator.matmul, tensors))


@expansion("linalg_matrix_power")
def _matrix_power(self: Traced, n: Traced) -> Traced:
    if (n := fixed(n)) == 0:
        return self.call("aten::eye", self.size(-1), dtype=self.dtype) + self * 0
    if n < 0:
        return _matrix_power(self.linalg_inv(), -n)
    if n == 1:
        return self.clone()
    even = _matrix_power(self @ self, n // 2)
    return even @ self if n % 2 else even


@expansion("cholesky_solve")
def _cholesky_solve(self: Traced, input2: Traced, upper: bool) -> Traced:
    lower = input2.mH() if upper else input2
    return (lower @ lower.mH()).linalg_solve(self.unsqueeze(0)).squeeze(0)


@expansion("linalg_lstsq")
def _lstsq(self: Traced, b: Traced, call: Call) -> Traced:
    solution, residuals, *rest = call(self=self.detach(), b=b.detach())
    is_vector = solution.dim() < self.dim()
    columns = b.unsqueeze(-1) if is_vector else b
    solution = self.linalg_pinv() @ columns
    if residuals.numel() > 0:
        residuals = (self @ solution - columns).abs().square().sum([-2])
    return solution.squeeze(-1) if is_vector else solution, residuals, *rest


@expansion("linalg_norm")
def _norm(self: Traced, ord: Traced, dim: Traced, keepdim: bool, dtype: Traced) -> Traced:
    if ord is None or (self.dim() if dim is None else len(dim)) == 1:
        return self.linalg_vector_norm(2 if ord is None else ord, dim, keepdim, dtype=dtype)
    return _matrix_norm(self, keepdim, ord, dim or (0, 1), dtype)


@expansion("linalg_matrix_norm nuclear_norm")
def _matrix_norm(
    self: Traced, keepdim: bool, ord: Traced = "nuc", dim: Traced = (-2, -1), dtype: Traced = None
) -> Traced:
    self, ord = self if dtype is None else self.to(dtype), fixed(ord)
    rows, columns = (wrap_dim(each, self) for each in dim)
    if ord == "fro":
        return self.linalg_vector_norm(2, [rows, columns], keepdim)
    matrices = self.movedim([rows, columns], [-2, -1])
    if ord in ("nuc", 2, -2):
        values = matrices.linalg_svdvals()
    else:
        values = matrices.abs().sum([-1 if math.isinf(ord) else -2])
    norm = values.sum([-1]) if ord == "nuc" else values.amax([-1]) if ord > 0 else values.amin([-1])
    return norm.unsqueeze(min(rows, columns)).unsqueeze(max(rows, columns)) if keepdim else norm
