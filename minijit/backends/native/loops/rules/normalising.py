"""The softmax and the normalisations. Scheduling finds the passes over each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minijit.backends.native.loops.form import arithmetic
from minijit.backends.native.loops.form.arithmetic import function
from minijit.backends.native.loops.form.expressions import ONE, Expr, apply, select
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Tensor, UnsupportedError
from minijit.backends.native.loops.rules.reductions import cast, centre_of, dims_of, mean_of
from minijit.backends.native.loops.rules.views import chunk, reshaped, spliced


def _in_row_major(context: Context, tensor: Tensor) -> Tensor:
    return context.define(tensor.dtype, tensor.sizes, tensor.reader())


@rule("softmax log_softmax special_softmax special_log_softmax")
def softmax(context: Context, self: Tensor, dim: int, dtype: int | None) -> Tensor:
    scores = cast(context, self, context.result_dtype())
    return softmax_of(context, scores, dims_of(self, dim), is_log="log" in context.name)


def softmax_of(context: Context, scores: Tensor, dims: Sequence[int], is_log: bool) -> Tensor:
    chosen = scores.dtype
    below = context.map(chosen, Expr.__sub__, scores, context.reduce("max", scores, dims))
    grown = context.map(chosen, lambda x: function("exp", x), below)
    sums = context.reduce("sum", grown, dims)
    if is_log:
        result = context.map(chosen, lambda x, total: x - function("log", total), below, sums)
    else:
        result = context.map(chosen, lambda x, total: x * (1 / total), grown, sums)
    return _in_row_major(context, result)


def _check(context: Context, input: Tensor, sizes: Sequence[Expr], *given: Tensor | None) -> None:
    if input.dtype.kind != "f":
        raise UnsupportedError(f"it does not take {input.dtype} tensors")
    for each in filter(None, given):
        if each.dtype != input.dtype or each.ndim != len(sizes):
            raise UnsupportedError("a parameter has another dtype or rank")
        for pair in zip(each.sizes, sizes):
            context.frame.same_size(*pair)


def _last_dims(context: Context, input: Tensor, shape: Sequence[Expr]) -> list[int]:
    if not 0 < len(shape) <= input.ndim:
        raise UnsupportedError("the shape to normalise does not fit")
    dims = list(range(input.ndim - len(shape), input.ndim))
    for dim, size in zip(dims, shape):
        context.frame.same_size(input.sizes[dim], size)
    return dims


def _scaled(context: Context, x: Tensor, dims: Sequence[int], eps: Expr | float) -> Tensor:
    """Over its root mean square."""
    dtype = x.dtype
    squares = mean_of(context, context.map(dtype, lambda each: each * each, x), dims)
    floor = eps.to(dtype) if isinstance(eps, Expr) else eps
    return context.map(dtype, lambda each, m: each * (1 / apply("sqrt", m + floor)), x, squares)


def _standardised(context: Context, x: Tensor, dims: Sequence[int], eps: Expr) -> Tensor:
    centre = cast(context, centre_of(context, x, dims), x.dtype)
    return _scaled(context, context.map(x.dtype, Expr.__sub__, x, centre), dims, eps)


def _affine(context: Context, x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else context.map(x.dtype, Expr.__mul__, x, weight)
    return x if bias is None else context.map(x.dtype, Expr.__add__, x, bias)


@rule("layer_norm")
def layer_norm(
    context: Context,
    input: Tensor,
    normalized_shape: list[Expr],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: Expr,
) -> Tensor:
    dims = _last_dims(context, input, normalized_shape)
    _check(context, input, normalized_shape, weight, bias)
    result = _affine(context, _standardised(context, input, dims, eps), weight, bias)
    return _in_row_major(context, result)


@rule("rms_norm")
def rms_norm(
    context: Context,
    input: Tensor,
    normalized_shape: list[Expr],
    weight: Tensor | None,
    eps: Expr | None,
) -> Tensor:
    dims = _last_dims(context, input, normalized_shape)
    _check(context, input, normalized_shape, weight)
    floor = float(np.finfo(input.dtype).eps) if eps is None else eps
    return _affine(context, _scaled(context, input, dims, floor), weight, None)


def _along_channels(context: Context, input: Tensor, *given: Tensor | None) -> list[Any]:
    """Vectors, as views that broadcast along dimension 1."""
    if input.ndim < 2:
        raise UnsupportedError("it has no channels")
    _check(context, input, input.sizes[1:2], *given)
    ones = [ONE] * (input.ndim - 2)
    return [each and each.view([*each.sizes, *ones], lambda at: at[:1]) for each in given]


@rule("batch_norm")
def batch_norm(
    context: Context,
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: Any,
    eps: Expr,
) -> Any:
    if training:
        return NotImplemented
    dtype = input.dtype
    context.check(eps > 0)
    scale, shift, mean, variance = _along_channels(
        context, input, weight, bias, running_mean, running_var
    )
    factor = context.map(dtype, lambda v: 1 / apply("sqrt", v + eps.to(dtype)), variance)
    centred = context.map(dtype, Expr.__sub__, input, mean)
    return _affine(context, centred, _affine(context, factor, scale, None), shift)


@rule("group_norm")
def group_norm(
    context: Context,
    input: Tensor,
    num_groups: Expr,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: Expr,
) -> Tensor:
    scale, shift = _along_channels(context, input, weight, bias)
    context.check(num_groups > 0)
    parts = [num_groups, arithmetic.divide_sizes(input.sizes[1], num_groups)]

    def grouped(x: Tensor | None, dim: int) -> Any:
        return x and reshaped(context, x, spliced(x.sizes, dim, *parts), may_copy=False)

    result = _standardised(context, grouped(input, 1), range(2, input.ndim + 1), eps)
    result = _in_row_major(context, _affine(context, result, grouped(scale, 0), grouped(shift, 0)))
    return reshaped(context, result, input.sizes, may_copy=False)


@rule("prelu")
def prelu(context: Context, self: Tensor, weight: Tensor) -> Any:
    if weight.sizes not in ((), (ONE,)):
        (weight,) = _along_channels(context, self, weight)
    elif weight.ndim > self.ndim:
        return NotImplemented
    dtype = context.result_dtype()
    return context.map(dtype, lambda x, slope: select(x > 0, x, x * slope.to(dtype)), self, weight)


@rule("glu")
def glu(context: Context, self: Tensor, dim: int) -> Any:
    _check(context, self, ())
    halves = getattr(chunk(context, self, 2, dim), "values", None)
    if halves is None:
        return NotImplemented
    return context.map(self.dtype, lambda x, gate: x * function("sigmoid", gate), *halves)
