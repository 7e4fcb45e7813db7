"""Losses that compare a prediction with a target, element by element or row by row."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import composite, op
from minijit.operators.library.activations import log_sigmoid
from minijit.operators.library.nn.common import like
from minijit.operators.shapes import require_shape
from minijit.operators.variants import OUT
from minijit.types import TensorType, Type

NONE, MEAN, SUM = range(3)  # the codes of `reduction`


def reduce(losses: Any, reduction: int, dtype: DType, count: Any = None) -> Array:
    """A mean divides by `count`, if that is given."""
    if reduction not in (NONE, MEAN, SUM):
        raise RuntimeError(f"{reduction} is not the code of a reduction")
    if reduction != NONE:
        size = losses.size if count is None else count
        losses = losses.sum() / size if reduction == MEAN else losses.sum()
    return np.asarray(losses, dtype)


def _shape(self: Any, target: Any, reduction: int, *_: Any) -> shapes.Shape:
    return () if reduction else shapes.broadcast([self.shape, target.shape])


def _infer(self: Any, target: Any, *options: Any) -> list[Type]:
    return [TensorType(dtypes.result_type((self, target)), _shape(self, target, *options))]


def _weighted(losses: Any, weight: Array | None) -> Any:
    return losses if weight is None else losses * layouts.expanded(weight, losses.shape)


def _smooth_l1(x: Array, y: Array, beta: float) -> Any:
    if beta < 0:
        raise RuntimeError(f"`beta` must not be negative, but is {beta}")
    error = abs(x - y)
    return np.where(error < beta, 0.5 * error * error / beta, error - 0.5 * beta)


def _huber(x: Array, y: Array, delta: float) -> Any:
    if delta <= 0:
        raise RuntimeError(f"`delta` must be positive, but is {delta}")
    error = abs(x - y)
    return np.where(error < delta, 0.5 * error * error, delta * (error - 0.5 * delta))


def _compare(loss: Any, self: Array, target: Array, reduction: int, *options: Any) -> Array:
    dtype = dtypes.result_type((self, target))
    x, y = widened(np.asarray(self, dtype)), widened(np.asarray(target, dtype))
    require_kind(x.dtype, FLOATING)
    return reduce(loss(x, y, *options), reduction, dtype)


_ELEMENTWISE: list[tuple[str, str, Callable[..., Any], str]] = [
    ("mse_loss", "", lambda x, y: np.square(x - y), "The squared error."),
    ("smooth_l1_loss", ", float beta=1.", _smooth_l1, "The absolute error, rounded within `beta`."),
]
for _name, _extra, _loss, _doc in _ELEMENTWISE:
    op(
        f"aten::{_name}(Tensor self, Tensor target, int reduction=1{_extra}) -> Tensor",
        doc=_doc,
        infer=_infer,
        variants=[OUT],
    )(functools.partial(_compare, _loss))


@op(
    "aten::huber_loss(Tensor self, Tensor target, int reduction=1, float delta=1.) -> Tensor",
    variants=[OUT],
    infer=lambda self, *rest: [TensorType(self.dtype, _shape(self, *rest))],
)
def huber_loss(self: Array, target: Array, reduction: int, delta: float) -> Array:
    """Half the squared error, linear beyond `delta`."""
    require_kind(self.dtype, FLOATING)
    return like(_compare(_huber, self, target, reduction, delta), self)


@op(
    "aten::binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=1)"
    " -> Tensor",
    infer=lambda self, _, __, reduction: [TensorType(self.dtype, _shape(self, self, reduction))],
    variants=[OUT],
)
def binary_cross_entropy(self: Array, target: Array, weight: Array | None, reduction: int) -> Array:
    """The cross entropy of probabilities with their targets. Each logarithm is at least -100."""
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, target)
    require_shape(target.squeeze(), "target", self.squeeze().shape)
    x, y = widened(self), widened(target).reshape(self.shape)
    for name, values in (("input", x), ("target", y)):
        if not ((values >= 0) & (values <= 1)).all():
            raise RuntimeError(f"all elements of {name} should be between 0 and 1")
    losses = (y - 1) * np.maximum(np.log1p(-x), -100) - y * np.maximum(np.log(x), -100)
    return reduce(_weighted(losses, weight), reduction, self.dtype)


@op(
    "aten::binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, "
    "Tensor? pos_weight=None, int reduction=1) -> Tensor",
    infer=lambda self, target, *rest: [TensorType(target.dtype, _shape(self, target, rest[-1]))],
    variants=[OUT],
)
def binary_cross_entropy_with_logits(
    self: Array, target: Array, weight: Array | None, pos_weight: Array | None, reduction: int
) -> Array:
    """`binary_cross_entropy` of `sigmoid(self)`, without its overflow."""
    require_kind(self.dtype, FLOATING)
    require_kind(target.dtype, FLOATING)
    require_shape(target, "target", shapes.broadcast([self.shape, target.shape]))
    x, y = widened(self), widened(target)
    logs = log_sigmoid(x)
    losses = (1 - y) * x - (logs if pos_weight is None else logs * ((pos_weight - 1) * y + 1))
    return reduce(_weighted(losses, weight), reduction, target.dtype)


_REDUCE = """
if reduction == 0:
    return losses
return losses.mean() if reduction == 1 else losses.sum()
"""


def _scripted(schema: str, doc: str, body: str) -> None:
    """These promote and round as the operators that they are made of do."""
    composite(f"aten::{schema} -> Tensor", doc, textwrap.dedent(body).strip() + _REDUCE)


_scripted(
    "l1_loss(Tensor self, Tensor target, int reduction=1)",
    "The absolute error.",
    "losses = (self - target).abs()",
)
_scripted(
    "soft_margin_loss(Tensor self, Tensor target, int reduction=1)",
    "`log(1 + exp(-self * target))`.",
    "losses = (-self).mul_(target).exp().log1p()",
)
_scripted(
    "kl_div(Tensor self, Tensor target, int reduction=1, *, bool log_target=False)",
    "The Kullback-Leibler divergence of `target` from the log-probabilities in `self`.",
    """
    if log_target:
        losses = target.exp() * (target - self)
    else:
        losses = torch.xlogy(target, target) - target * self
    """,
)
_scripted(
    "poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, "
    "int reduction)",
    "The negative log-likelihood of counts under Poisson rates.",
    """
    if log_input:
        losses = input.exp() - target * input
    else:
        losses = input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + 0.5 * (6.283185307179586 * target).log()
        losses = losses + stirling.masked_fill(target <= 1, 0)
    """,
)
_scripted(
    "hinge_embedding_loss(Tensor self, Tensor target, float margin=1., int reduction=1)",
    "The distance where the target is 1, and its shortfall from `margin` where it is -1.",
    """
    shortfall = (margin - self).clamp_min(0)
    losses = torch.where(target != 1, shortfall, 0.0) + torch.where(target != -1, self, 0.0)
    """,
)
_scripted(
    "margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0., "
    "int reduction=1)",
    "How far `input1` is from leading `input2` by `margin`, or trailing it where the target is -1.",
    """
    if input1.dim() != input2.dim() or input1.dim() != target.dim():
        raise RuntimeError("the inputs and the target must have the same number of dimensions")
    losses = (-target * (input1 - input2) + margin).clamp_min(0)
    """,
)
_scripted(
    "cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0., "
    "int reduction=1)",
    "`1 - cosine` where the target is 1, and its excess over `margin` where it is -1.",
    """
    if target.dim() > 1 or input1.dim() != target.dim() + 1 or input2.dim() != input1.dim():
        raise RuntimeError("the inputs must be vectors or matrices, with a target for each row")
    lengths = ((input1 * input1).sum(-1) + 1e-12) * ((input2 * input2).sum(-1) + 1e-12)
    cosine = (input1 * input2).sum(-1) / lengths.sqrt()
    excess = (cosine - margin).clamp_min(0)
    losses = torch.where(target == 1, 1 - cosine, 0.0) + torch.where(target == -1, excess, 0.0)
    """,
)
_scripted(
    "triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1., "
    "float p=2., float eps=9.9999999999999995e-07, bool swap=False, int reduction=1)",
    "How far `positive` is from being nearer to `anchor` than `negative` is, by `margin`.",
    """
    if anchor.dim() != positive.dim() or anchor.dim() != negative.dim():
        raise RuntimeError("the three tensors must have the same number of dimensions")
    far = torch.pairwise_distance(anchor, negative, p, eps)
    if swap:
        far = torch.minimum(far, torch.pairwise_distance(positive, negative, p, eps))
    losses = (margin + torch.pairwise_distance(anchor, positive, p, eps) - far).clamp_min(0)
    """,
)
