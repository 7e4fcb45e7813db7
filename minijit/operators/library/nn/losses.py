"""Losses that compare a prediction with a target, element by element or row by row."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import dtypes
from minijit.dtypes import Array, DType
from minijit.operators import layouts, shapes
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import composite, op
from minijit.operators.library.activations import log_sigmoid
from minijit.operators.library.nn.common import require_parameters
from minijit.operators.shapes import require_shape
from minijit.operators.variants import OUT
from minijit.registry.decomposition import Traced, kernel_by, require
from minijit.types import TensorType

NONE, MEAN, SUM = range(3)  # the codes of `reduction`


def traced_reduce(losses: Traced, reduction: int, count: Any = None) -> Traced:
    """The losses, their mean or their sum. The mean divides by `count`, if that is given."""
    if reduction not in (NONE, MEAN, SUM):
        raise RuntimeError(f"{reduction} is not the code of a reduction")
    if reduction == MEAN:
        return losses.mean() if count is None else losses.sum() / count
    return losses if reduction == NONE else losses.sum()


def reduce(losses: Any, reduction: int, dtype: DType, count: Any = None) -> Array:
    """The same in a kernel. numpy's own `mean` would warn if there are no losses."""
    count = losses.size if count is None else count
    return np.asarray(traced_reduce(losses, reduction, count), dtype)


def _shape(self: Any, target: Any, reduction: int) -> shapes.Shape:
    return () if reduction else shapes.broadcast([self.shape, target.shape])


def _weighted(losses: Any, weight: Array | None) -> Any:
    return losses if weight is None else losses * layouts.expanded(weight, losses.shape)


def _smooth_l1(difference: Traced, beta: Traced) -> Traced:
    require(beta >= 0, f"`beta` must not be negative, but is {beta}")
    error = difference.abs()
    return (error * 0.5 * error / beta).where(error < beta, error - beta / 2)


def _huber(difference: Traced, delta: Traced) -> Traced:
    require(delta > 0, f"`delta` must be positive, but is {delta}")
    error = difference.abs()
    return (error * 0.5 * error).where(error < delta, (error - delta / 2) * delta)


def _declare_distance(name: str, tail: str, loss: Callable[..., Traced], doc: str) -> None:
    """Register a loss that is a function of `self - target`, and of any parameter in `tail`."""
    on_arrays = kernel_by(loss)

    def dtype_of(self: Any, target: Any) -> DType:
        return self.dtype if loss is _huber else dtypes.result_type((self, target))

    def kernel(self: Array, target: Array, reduction: int, *options: float) -> Array:
        common, dtype = dtypes.result_type((self, target)), dtype_of(self, target)
        require_kind(dtype, FLOATING)
        require_kind(common, FLOATING)
        difference = widened(np.asarray(self, common)) - widened(np.asarray(target, common))
        losses = on_arrays(np.asarray(difference), *options)
        return layouts.like_first(reduce(losses, reduction, dtype), self)

    def decomposition(self: Traced, target: Traced, reduction: int, *options: Traced) -> Traced:
        require_parameters(self, self.size(), target)
        return traced_reduce(loss(self - target, *options), reduction)

    op(
        f"aten::{name}(Tensor self, Tensor target, int reduction=1{tail}) -> Tensor",
        doc=doc,
        infer=lambda x, y, reduction, *_: [TensorType(dtype_of(x, y), _shape(x, y, reduction))],
        variants=[OUT],
        decomposition=decomposition,
    )(kernel)


_declare_distance("mse_loss", "", lambda error: error * error, "The squared error.")
doc = "The absolute error, rounded within `beta`."
_declare_distance("smooth_l1_loss", ", float beta=1.", _smooth_l1, doc)
doc = "Half the squared error, linear beyond `delta`."
_declare_distance("huber_loss", ", float delta=1.", _huber, doc)


def _decomposed_with_logits(
    self: Traced, target: Traced, weight: Traced, pos_weight: Traced, reduction: int
) -> Traced:
    require(weight is None and pos_weight is None)
    require_parameters(self, self.size(), target)
    return traced_reduce((1 - target) * self - self.log_sigmoid(), reduction)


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
    decomposition=_decomposed_with_logits,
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


# These promote and round as the operators that they are made of do.


@composite("aten::l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor")
def l1_loss(self: Traced, target: Traced, reduction: int) -> Traced:
    """The absolute error."""
    return traced_reduce((self - target).abs(), reduction)


@composite("aten::soft_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor")
def soft_margin_loss(self: Traced, target: Traced, reduction: int) -> Traced:
    """`log(1 + exp(-self * target))`."""
    return traced_reduce((-self).mul_(target).exp().log1p(), reduction)


@composite(
    "aten::kl_div(Tensor self, Tensor target, int reduction=1, *, bool log_target=False) -> Tensor"
)
def kl_div(self: Traced, target: Traced, reduction: int, log_target: bool) -> Traced:
    """The Kullback-Leibler divergence of `target` from the log-probabilities in `self`."""
    losses = target.exp() * (target - self) if log_target else target.xlogy(target) - target * self
    return traced_reduce(losses, reduction)


@composite(
    "aten::poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, "
    "int reduction) -> Tensor"
)
def poisson_nll_loss(
    input: Traced, target: Traced, log_input: bool, full: bool, eps: Traced, reduction: int
) -> Traced:
    """The negative log-likelihood of counts under Poisson rates."""
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + 0.5 * (math.tau * target).log()
        losses = losses + stirling.masked_fill(target <= 1, 0)
    return traced_reduce(losses, reduction)


@composite(
    "aten::hinge_embedding_loss(Tensor self, Tensor target, float margin=1., int reduction=1)"
    " -> Tensor"
)
def hinge_embedding_loss(self: Traced, target: Traced, margin: Traced, reduction: int) -> Traced:
    """The distance where the target is 1, and its shortfall from `margin` where it is -1."""
    shortfall = (margin - self).clamp_min(0)
    return traced_reduce(
        shortfall.where(target != 1, 0.0) + self.where(target != -1, 0.0), reduction
    )


@composite(
    "aten::margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0., "
    "int reduction=1) -> Tensor"
)
def margin_ranking_loss(
    x: Traced, y: Traced, target: Traced, margin: Traced, reduction: int
) -> Traced:
    """How far `input1` is from leading `input2` by `margin`, or trailing it for a target of -1."""
    if x.dim() != y.dim() or x.dim() != target.dim():
        raise RuntimeError("the inputs and the target must have the same number of dimensions")
    return traced_reduce((-target * (x - y) + margin).clamp_min(0), reduction)


@composite(
    "aten::cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0., "
    "int reduction=1) -> Tensor"
)
def cosine_embedding_loss(
    x: Traced, y: Traced, target: Traced, margin: Traced, reduction: int
) -> Traced:
    """`1 - cosine` where the target is 1, and its excess over `margin` where it is -1."""
    if target.dim() > 1 or x.dim() != target.dim() + 1 or y.dim() != x.dim():
        raise RuntimeError("the inputs must be vectors or matrices, with a target for each row")
    lengths = ((x * x).sum(-1) + 1e-12) * ((y * y).sum(-1) + 1e-12)
    cosine = (x * y).sum(-1) / lengths.sqrt()
    excess = (cosine - margin).clamp_min(0)
    losses = (1 - cosine).where(target == 1, 0.0) + excess.where(target == -1, 0.0)
    return traced_reduce(losses, reduction)


@composite(
    "aten::triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1., "
    "float p=2., float eps=9.9999999999999995e-07, bool swap=False, int reduction=1) -> Tensor"
)
def triplet_margin_loss(
    anchor: Traced, positive: Traced, negative: Traced, *rest: Traced
) -> Traced:
    """How far `positive` is from being nearer to `anchor` than `negative` is, by `margin`."""
    margin, p, eps, swap, reduction = rest
    if anchor.dim() != positive.dim() or anchor.dim() != negative.dim():
        raise RuntimeError("the three tensors must have the same number of dimensions")
    far = anchor.pairwise_distance(negative, p, eps)
    if swap:
        far = far.minimum(positive.pairwise_distance(negative, p, eps))
    near = anchor.pairwise_distance(positive, p, eps)
    return traced_reduce((margin + near - far).clamp_min(0), reduction)
