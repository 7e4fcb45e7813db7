"""The commonest losses, without weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minijit.backends.native.loops.form.arithmetic import absolute
from minijit.backends.native.loops.form.expressions import Expr, select
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.values import Tensor
from minijit.backends.native.loops.rules.normalising import softmax_of
from minijit.backends.native.loops.rules.pointwise import log_sigmoid
from minijit.backends.native.loops.rules.reductions import dims_of, finished, mean_of
from minijit.dtypes import INT64

_NONE, _MEAN, _SUM = range(3)


def _reduced(context: Context, losses: Tensor, reduction: int) -> Tensor:
    if reduction == _NONE:
        return losses
    dims = dims_of(losses, None)
    total = (
        mean_of(context, losses, dims)
        if reduction == _MEAN
        else context.reduce("sum", losses, dims)
    )
    return finished(context, total, dims, False)


def _pointwise(
    context: Context, self: Tensor, target: Tensor, reduction: int, loss: Callable[..., Expr]
) -> Any:
    if (self.dtype, self.ndim) != (target.dtype, target.ndim) or self.dtype.kind != "f":
        return NotImplemented
    context.probe()
    for pair in zip(self.sizes, target.sizes):
        context.frame.same_size(*pair)
    return _reduced(context, context.map(self.dtype, loss, self, target), reduction)


@rule("mse_loss")
def mse_loss(context: Context, self: Tensor, target: Tensor, reduction: int) -> Any:
    return _pointwise(context, self, target, reduction, lambda x, y: (x - y) * (x - y))


@rule("smooth_l1_loss")
def smooth_l1_loss(
    context: Context, self: Tensor, target: Tensor, reduction: int, beta: float
) -> Any:
    def loss(x: Expr, y: Expr) -> Expr:
        size = absolute(x - y)
        return select(size < beta, size * 0.5 * size / beta, size - beta / 2)

    return _pointwise(context, self, target, reduction, loss)


@rule("binary_cross_entropy_with_logits")
def logistic_loss(context: Context, self: Tensor, target: Tensor, reduction: int) -> Any:
    return _pointwise(context, self, target, reduction, lambda x, y: (1 - y) * x - log_sigmoid(x))


@rule("cross_entropy_loss nll_loss_nd nll_loss")
def class_loss(
    context: Context, self: Tensor, target: Tensor, reduction: int, ignore_index: Expr
) -> Any:
    dtype = self.dtype
    if (self.ndim, target.ndim, target.dtype, dtype.kind) != (2, 1, INT64, "f"):
        return NotImplemented
    if reduction not in (_NONE, _MEAN, _SUM):
        return NotImplemented
    rows, classes = context.frame.same_size(self.sizes[0], target.sizes[0]), self.sizes[1]
    context.check(classes > 0)
    context.check_all(lambda y: y.equals(ignore_index) | ((y >= 0) & (y < classes)), target)
    is_raw = context.name == "cross_entropy_loss"
    logs, label = (
        (softmax_of(context, self, [1], is_log=True) if is_raw else self).reader(),
        target.reader(),
    )

    def loss(at: tuple[Expr, ...]) -> Expr:
        is_ignored = label(at).equals(ignore_index)
        return select(is_ignored, 0, -logs((*at, select(is_ignored, 0, label(at)))))

    losses = _reduced(context, context.define(dtype, [rows], loss), reduction and _SUM)
    if reduction != _MEAN:
        return losses
    counted = _reduced(context, context.map(INT64, lambda y: y.differs(ignore_index), target), _SUM)
    return context.map(dtype, lambda total, count: total / count.to(dtype), losses, counted)
