"""Losses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minijit.frontend.directives import inline
from minijit.torch._operators import aten
from minijit.torch._types import Array, Ints, Tensor


def _code(reduction: str, size_average: bool | None = None, reduce: bool | None = None) -> int:
    """The operators' code for `reduction`. The two deprecated flags overrule it, if given."""
    if reduce is not None and not reduce:
        return 0
    if size_average is not None:
        return 1 if size_average else 2
    if reduce is not None or reduction == "mean":
        return 1
    if reduction == "none":
        return 0
    if reduction == "sum":
        return 2
    raise ValueError(f"{reduction} is not a valid value for reduction")


def _reduced(losses: Tensor, code: int) -> Tensor:
    if code == 0:
        return losses
    return aten.mean(losses) if code == 1 else aten.sum(losses)


def _weighted(losses: Tensor, weight: Array, code: int) -> Tensor:
    """Weight the losses and reduce them. A mean divides by the total weight."""
    if weight.shape != losses.shape:
        raise ValueError(f"the weight's shape {weight.shape} is not the input's, {losses.shape}")
    weighted = aten.mul(losses, weight)
    return aten.div(aten.sum(weighted), aten.sum(weight)) if code == 1 else _reduced(weighted, code)


def l1_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Array | None = None,
) -> Tensor:
    """The absolute error."""
    code = _code(reduction, size_average, reduce)
    if weight is None:
        return aten.l1_loss(input, target, code)
    return _weighted(aten.l1_loss(input, target, 0), weight, code)


def mse_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Array | None = None,
) -> Tensor:
    """The squared error."""
    code = _code(reduction, size_average, reduce)
    if weight is None:
        return aten.mse_loss(input, target, code)
    return _weighted(aten.mse_loss(input, target, 0), weight, code)


def smooth_l1_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute error, rounded within `beta`."""
    code = _code(reduction, size_average, reduce)
    if beta == 0.0:
        return aten.l1_loss(input, target, code)
    return aten.smooth_l1_loss(input, target, code, beta)


def huber_loss(
    input: Array,
    target: Array,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Array | None = None,
) -> Tensor:
    """Half the squared error, linear beyond `delta`."""
    if weight is None:
        return aten.huber_loss(input, target, _code(reduction), delta)
    return _reduced(aten.mul(aten.huber_loss(input, target, 0, delta), weight), _code(reduction))


def nll_loss(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability of each sample's class."""
    code = _code(reduction, size_average, reduce)
    return aten.nll_loss_nd(input, target, weight, code, ignore_index)


def cross_entropy(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of the softmax of `input` with classes, or with their probabilities."""
    code = _code(reduction, size_average, reduce)
    return aten.cross_entropy_loss(input, target, weight, code, ignore_index, label_smoothing)


def linear_cross_entropy(
    input: Array,
    linear_weight: Array,
    target: Array,
    *,
    linear_bias: Array | None = None,
    weight: Array | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: None = None,
) -> Tensor:
    """`cross_entropy` of a linear layer's output. `linear_weight` is (class, ..., feature)."""
    if linear_weight.ndim < 2 or (input.ndim != 2 and (input.ndim, linear_weight.ndim) != (1, 2)):
        raise RuntimeError(f"shape {input.shape} does not fit a weight of {linear_weight.shape}")
    if linear_bias is not None:
        if linear_bias.shape != linear_weight.shape[:-1]:
            raise RuntimeError(f"a bias of {linear_bias.shape} does not fit {linear_weight.shape}")
        linear_bias = aten.flatten(linear_bias)
    scores = aten.linear(input, aten.flatten(linear_weight, 0, -2), linear_bias)
    scores = aten.unflatten(scores, -1, linear_weight.shape[:-1])
    ignored = -100 if ignore_index is None else ignore_index
    code = _code(reduction)
    return aten.cross_entropy_loss(scores, target, weight, code, ignored, label_smoothing)


def binary_cross_entropy(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy of probabilities with their targets."""
    _check_shapes(input, target)
    return aten.binary_cross_entropy(input, target, weight, _code(reduction, size_average, reduce))


def binary_cross_entropy_with_logits(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Array | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, without its overflow."""
    _check_shapes(input, target)
    code = _code(reduction, size_average, reduce)
    return aten.binary_cross_entropy_with_logits(input, target, weight, pos_weight, code)


def _check_shapes(input: Array, target: Array) -> None:
    if input.shape != target.shape:
        raise ValueError(f"the target's shape {target.shape} is not the input's, {input.shape}")


def poisson_nll_loss(
    input: Array,
    target: Array,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of counts under Poisson rates."""
    code = _code(reduction, size_average, reduce)
    return aten.poisson_nll_loss(input, target, log_input, full, eps, code)


def soft_margin_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`log(1 + exp(-input * target))`."""
    return aten.soft_margin_loss(input, target, _code(reduction, size_average, reduce))


def hinge_embedding_loss(
    input: Array,
    target: Array,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The distance where the target is 1, and its shortfall from `margin` where it is -1."""
    return aten.hinge_embedding_loss(input, target, margin, _code(reduction, size_average, reduce))


def margin_ranking_loss(
    input1: Array,
    input2: Array,
    target: Array,
    margin: float = 0.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far `input1` is from leading `input2` by `margin`, or trailing it for a target of -1."""
    code = _code(reduction, size_average, reduce)
    return aten.margin_ranking_loss(input1, input2, target, margin, code)


def cosine_embedding_loss(
    input1: Array,
    input2: Array,
    target: Array,
    margin: float = 0.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`1 - cosine` where the target is 1, and its excess over `margin` where it is -1."""
    code = _code(reduction, size_average, reduce)
    return aten.cosine_embedding_loss(input1, input2, target, margin, code)


def multi_margin_loss(
    input: Array,
    target: Array,
    p: int = 1,
    margin: float = 1.0,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far the target's score is from leading each other score by `margin`."""
    code = _code(reduction, size_average, reduce)
    return aten.multi_margin_loss(input, target, p, margin, weight, code)


def multilabel_margin_loss(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far the score of each class listed before a -1 is from leading the others' by 1."""
    return aten.multilabel_margin_loss(input, target, _code(reduction, size_average, reduce))


def _check_margin(margin: float) -> None:
    if margin <= 0.0:
        raise ValueError(f"`margin` must be positive, but is {margin}")


def triplet_margin_loss(
    anchor: Array,
    positive: Array,
    negative: Array,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """How far `positive` is from being nearer to `anchor` than `negative` is, by `margin`."""
    _check_margin(margin)
    code = _code(reduction, size_average, reduce)
    return aten.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, code)


@inline
def triplet_margin_with_distance_loss(
    anchor: Array,
    positive: Array,
    negative: Array,
    *,
    distance_function: Callable[[Any, Any], Any] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_loss` under any distance."""
    if distance_function is None:
        return triplet_margin_loss(
            anchor, positive, negative, margin, swap=swap, reduction=reduction
        )
    _check_margin(margin)
    far = distance_function(anchor, negative)
    if swap:
        far = aten.minimum(far, distance_function(positive, negative))
    excess = aten.sub(aten.add(distance_function(anchor, positive), margin), far)
    return _reduced(aten.clamp_min(excess, 0), _code(reduction))


def multilabel_soft_margin_loss(
    input: Array,
    target: Array,
    weight: Array | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The mean over the classes of the binary cross entropy of `sigmoid(input)`."""
    hits = aten.mul(target, aten.log_sigmoid(input))
    misses = aten.mul(aten.rsub(target, 1), aten.log_sigmoid(aten.neg(input)))
    losses = aten.neg(aten.add(hits, misses))
    if weight is not None:
        losses = aten.mul(losses, weight)
    return _reduced(aten.mean(losses, [-1]), _code(reduction, size_average, reduce))


def kl_div(
    input: Array,
    target: Array,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The divergence of `target` from log-probabilities. "batchmean" divides by the batch size."""
    code = _code("sum" if reduction == "batchmean" else reduction, size_average, reduce)
    result = aten.kl_div(input, target, code, log_target=log_target)
    if reduction == "batchmean" and input.ndim != 0:
        return aten.div(result, input.shape[0])
    return result


@inline
def gaussian_nll_loss(
    input: Array,
    target: Array,
    var: Array | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of `target` under normals of mean `input` and variance `var`."""
    spread = aten.full_like(input, var) if isinstance(var, (int, float)) else var
    if aten.Bool(aten.any(aten.lt(spread, 0))):
        raise ValueError("a variance is negative")
    if input.ndim > 0 and spread.shape == input.shape[:-1]:
        spread = aten.unsqueeze(spread, -1)
    if spread.ndim != input.ndim:
        raise ValueError(f"variances of shape {spread.shape} do not fit shape {input.shape}")
    spread = aten.clamp_min(spread, eps)
    losses = aten.add(aten.log(spread), aten.div(aten.square(aten.sub(input, target)), spread))
    if full:
        losses = aten.add(losses, math.log(2 * math.pi))
    return _reduced(aten.mul(losses, 0.5), _code(reduction))


@inline
def ctc_loss(
    log_probs: Array,
    targets: Array,
    input_lengths: Array | Ints,
    target_lengths: Array | Ints,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Minus the log-probability of all the ways to spell each target with repeats and blanks."""
    steps, lengths = aten.as_tensor(input_lengths), aten.as_tensor(target_lengths)
    return aten.ctc_loss(log_probs, targets, steps, lengths, blank, _code(reduction), zero_infinity)
