"""Sums, means, extremes, spreads and norms along dimensions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, TypeAlias

from minijit.backends.native.loops.form.arithmetic import (
    absolute,
    every,
    function,
    integer_power,
    is_finite,
    is_nan,
    maximum,
)
from minijit.backends.native.loops.form.expressions import (
    ONE,
    ZERO,
    Expr,
    apply,
    constant,
    product,
    select,
)
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Tensor, dense_strides, row_major
from minijit.backends.native.loops.rules.pointwise import power
from minijit.backends.native.loops.rules.views import diagonal, expand, spliced, without, wrap
from minijit.dtypes import BOOL, FLOAT64, INT64, DType
from minijit.values import INT_MAX

Dims: TypeAlias = int | list[int] | None


def dims_of(tensor: Tensor, dim: Dims) -> list[int]:
    """None and [] mean all of them."""
    given = [dim] if isinstance(dim, int) else dim or range(tensor.ndim)
    return [wrap(each, tensor.ndim) for each in given] if tensor.ndim else []


def count_of(tensor: Tensor, dims: Sequence[int]) -> Expr:
    return product(tensor.sizes[dim] for dim in dims)


def cast(context: Context, tensor: Tensor, dtype: DType) -> Tensor:
    return tensor if tensor.dtype == dtype else context.map(dtype, lambda x: x, tensor)


def mean_of(context: Context, tensor: Tensor, dims: Sequence[int]) -> Tensor:
    count = count_of(tensor, dims).to(tensor.dtype)
    return context.map(tensor.dtype, lambda x: x / count, context.reduce("sum", tensor, dims))


def centre_of(context: Context, tensor: Tensor, dims: Sequence[int]) -> Tensor:
    """The mean in float64, to measure deviations from. That of equal elements is that element."""
    mean = mean_of(context, cast(context, tensor, FLOAT64), dims)
    if tensor.dtype != FLOAT64:
        return mean
    error = mean_of(context, context.map(FLOAT64, Expr.__sub__, tensor, mean), dims)
    return context.map(FLOAT64, lambda m, e: m + select(is_finite(e), e, 0), mean, error)


def finished(context: Context, tensor: Tensor, dims: Sequence[int], keepdim: bool) -> Tensor:
    """The result as a row-major tensor of its own, not a view of one with more dimensions."""
    kept = tensor if keepdim else without(tensor, dims)
    return context.define(kept.dtype, kept.sizes, kept.reader())


@rule("sum prod mean")
def total(
    context: Context, self: Tensor, dtype: int | None, dim: Dims = None, keepdim: bool = False
) -> Tensor:
    terms, dims = cast(context, self, context.result_dtype()), dims_of(self, dim)
    if context.name == "mean":
        return finished(context, mean_of(context, terms, dims), dims, keepdim)
    return finished(context, context.reduce(context.name, terms, dims), dims, keepdim)


@rule("count_nonzero")
def count_nonzero(context: Context, self: Tensor, dim: Dims) -> Tensor:
    flags, dims = (
        context.map(context.result_dtype(), lambda x: x.to(BOOL), self),
        dims_of(self, dim),
    )
    return finished(context, context.reduce("sum", flags, dims), dims, False)


@rule("any all")
def truth(context: Context, self: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    dtype, dims = context.result_dtype(), [] if dim == [] else dims_of(self, dim)
    found = context.reduce(
        "max" if context.name == "any" else "min", cast(context, self, BOOL), dims
    )
    return finished(context, cast(context, found, dtype), dims, keepdim)


def _extreme(context: Context, kind: str, tensor: Tensor, dims: Sequence[int]) -> Tensor:
    context.check(every(tensor.sizes[dim] > 0 for dim in dims))
    return context.reduce(kind, tensor, dims)


def _position(context: Context, tensor: Tensor, peak: Tensor, dims: Sequence[int]) -> Tensor:
    """Where the first element equal to `peak` is, counting through `dims` as if they were flat."""
    steps = dense_strides([tensor.sizes[dim] for dim in dims], row_major(len(dims)))
    positions = context.define(
        INT64, tensor.sizes, lambda at: sum((at[d] * step for d, step in zip(dims, steps)), ZERO)
    )
    candidates = context.map(
        INT64,
        lambda x, top, at: select(x.equals(top) | is_nan(x), at, INT_MAX),
        tensor,
        peak,
        positions,
    )
    return context.reduce("min", candidates, dims)


@rule("max min amax amin argmax argmin")
def extreme(context: Context, self: Tensor, dim: Dims = None, keepdim: bool = False) -> Any:
    gives_both, dims = isinstance(context.probe(), tuple), dims_of(self, dim)
    results = [_extreme(context, context.name[-3:], self, dims)]
    if gives_both or context.name.startswith("arg"):
        results.append(_position(context, self, results[0], dims))
    results = [
        finished(context, each, dims, keepdim) for each in results[0 if gives_both else -1 :]
    ]
    return results if gives_both else results[0]


@rule("var std var_mean std_mean")
def spread(
    context: Context,
    self: Tensor,
    dim: Dims = None,
    unbiased: bool = True,
    correction: float | None = None,
    keepdim: bool = False,
) -> Any:
    """In float64, as PyTorch computes it: the squares of float32s may overflow or vanish."""
    context.probe()
    dims, lost = dims_of(self, dim), float(unbiased) if correction is None else correction
    freedom = maximum(count_of(self, dims).to(FLOAT64) - lost, 0)
    mean = centre_of(context, self, dims)
    squares = context.map(FLOAT64, lambda x, m: integer_power(x.to(FLOAT64) - m, 2), self, mean)
    result = context.map(FLOAT64, lambda x: x / freedom, context.reduce("sum", squares, dims))
    if context.name.startswith("std"):
        result = context.map(FLOAT64, lambda x: apply("sqrt", x), result)
    wanted = [result, mean] if "mean" in context.name else [result]
    results = [finished(context, cast(context, each, self.dtype), dims, keepdim) for each in wanted]
    return results if len(results) > 1 else results[0]


def norm_of(context: Context, tensor: Tensor, order: float, dims: Sequence[int]) -> Tensor:
    dtype = tensor.dtype
    if math.isinf(order):
        sizes = context.map(dtype, absolute, tensor)
        return _extreme(context, "max" if order > 0 else "min", sizes, dims)
    if order == 0:
        return context.reduce("sum", context.map(dtype, lambda x: x.to(BOOL), tensor), dims)
    if order == 1 or count_of(tensor, dims) is ONE:  # a power could overflow, and is not needed
        return context.reduce("sum", context.map(dtype, absolute, tensor), dims)
    context.check(count_of(tensor, dims).differs(1))
    if order < 0:
        context.check(count_of(tensor, dims) > 0)
    exponent, inverse = constant(order, dtype), constant(1 / order, dtype)
    terms = context.map(dtype, lambda x: power(x if order == 2 else absolute(x), exponent), tensor)
    return context.map(dtype, lambda x: power(x, inverse), context.reduce("sum", terms, dims))


@rule("norm linalg_vector_norm frobenius_norm")
def norm(
    context: Context,
    self: Tensor,
    p: float | None = None,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    dtype: int | None = None,
) -> Tensor:
    terms, dims = cast(context, self, context.result_dtype()), dims_of(self, dim)
    return finished(context, norm_of(context, terms, ord if p is None else p, dims), dims, keepdim)


@rule("linalg_norm")
def norm_of_vectors(
    context: Context, self: Tensor, ord: float | None, dim: Dims, keepdim: bool
) -> Any:
    if ord is not None and len(dims_of(self, dim)) != 1:
        return NotImplemented
    return norm(context, self, ord, 2, dim, keepdim)


@rule("logsumexp special_logsumexp")
def logsumexp(context: Context, self: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    dtype, dims = context.result_dtype(), dims_of(self, dim)
    terms = cast(context, self, dtype)
    peak = context.reduce("max", terms, dims)
    peak = context.map(dtype, lambda x: select(absolute(x).equals(math.inf), 0, x), peak)
    grown = context.map(dtype, lambda x, top: function("exp", x - top), terms, peak)
    sums = context.reduce("sum", grown, dims)
    result = context.map(dtype, lambda x, top: function("log", x) + top, sums, peak)
    return finished(context, result, dims, keepdim)


@rule("trace")
def trace(context: Context, self: Tensor) -> Tensor:
    terms = diagonal(context, cast(context, self, context.result_dtype()), 0, 0, 1)
    return finished(context, context.reduce("sum", terms, [0]), [0], False)


@rule("cosine_similarity")
def cosine_similarity(context: Context, x1: Tensor, x2: Tensor, dim: int, eps: float) -> Any:
    dtype, sizes = context.result_dtype(), context.broadcast([x1.sizes, x2.sizes])
    pair = [expand(context, cast(context, each, dtype), list(sizes)) for each in (x1, x2)]
    dims = dims_of(pair[0], dim)
    units = [
        context.map(dtype, lambda x, n: x / maximum(n, eps), each, norm_of(context, each, 2, dims))
        for each in pair
    ]
    products = context.map(dtype, Expr.__mul__, *units)
    return finished(context, context.reduce("sum", products, dims), dims, False)


@rule("cumsum cumprod")
def scan(context: Context, self: Tensor, dim: int, dtype: int | None) -> Tensor:
    """One element at a time, with floats carried in double precision as PyTorch does."""
    frame, chosen, dim = context.frame, context.result_dtype(), wrap(dim, self.ndim)
    terms, result = cast(context, self, chosen), context.allocate(chosen, self.sizes)
    context.memories([terms])
    carried = FLOAT64 if chosen.kind == "f" else chosen
    with ExitStack() as loops:
        at = [loops.enter_context(frame.count(size)) for size in spliced(self.sizes, dim)]
        running = frame.let(constant(context.name == "cumprod", carried))
        with frame.count(self.sizes[dim]) as position:
            index = spliced(at, dim, position, count=0)
            term = terms.reader()(index).to(carried)
            frame.assign(running, running * term if context.name == "cumprod" else running + term)
            frame.assign(result.reader()(index), running.to(chosen))
    return result
