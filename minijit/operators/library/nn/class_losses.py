"""Losses whose targets are classes: likelihoods, margins, and alignments of sequences."""

from __future__ import annotations

from typing import Any

import numpy as np

from minijit import dtypes
from minijit.diagnostics import execution_error
from minijit.dtypes import Array
from minijit.operators.casting import FLOATING, require_kind, require_same_dtype, widened
from minijit.operators.declare import op
from minijit.operators.library.nn.common import along
from minijit.operators.library.nn.losses import MEAN, reduce, traced_reduce
from minijit.operators.library.softmax import log_softmax
from minijit.operators.library.structure.indexing import check_indices
from minijit.operators.shapes import require_rank, require_shape
from minijit.operators.variants import OUT
from minijit.registry.decomposition import Traced, require
from minijit.types import TensorType, Type

_LIKELIHOOD = (
    "Tensor self, Tensor target, Tensor? weight=None, int reduction=1, SymInt ignore_index=-100"
)


def _class_dim(self: Array, weight: Array | None) -> int:
    require_kind(self.dtype, FLOATING)
    require_same_dtype(self, weight)
    if not self.ndim:
        raise RuntimeError("the input must have a dimension for the classes")
    dim = min(self.ndim - 1, 1)
    require_shape(weight, "weight", (self.shape[dim],))
    return dim


def _likelihoods(
    logs: Array, target: Array, weight: Array | None, ignore_index: int
) -> tuple[Array, Array, Any]:
    """Each sample's weighted loss, whether it counts, and the total weight."""
    dim = min(logs.ndim - 1, 1)
    if target.dtype not in (dtypes.INT64, dtypes.UINT8):
        raise RuntimeError(f"classes must be int64, not {target.dtype}")
    if logs.ndim == 1 and target.size == 1:
        target = target.reshape(())
    if dim and target.ndim and len(target) != len(logs):
        raise execution_error(ValueError, f"{len(logs)} samples cannot have {len(target)} targets")
    require_shape(target, "target", logs.shape[:dim] + logs.shape[dim + 1 :])
    counts = target.astype(dtypes.INT64) != ignore_index
    classes = np.where(counts, target, np.int64(0))
    check_indices(classes, logs.shape[dim], name="target")
    picked = np.take_along_axis(logs, np.expand_dims(classes, dim), dim).squeeze(dim)
    if weight is None:
        return np.where(counts, -picked, 0), counts, int(counts.sum())
    weights = widened(weight)[classes]
    return np.where(counts, -picked * weights, 0), counts, np.where(counts, weights, 0).sum()


def _infer(self: Any, target: Any, _: Any, reduction: int, *__: Any) -> list[Type]:
    kept = self.shape[:1] + self.shape[2:] if self.ndim > 1 and not reduction else ()
    is_soft = target.dtype.kind == "f"
    return [TensorType(dtypes.result_type((self, target)) if is_soft else self.dtype, kept)]


def _decomposed_nll_loss(
    self: Traced, target: Traced, weight: Traced, reduction: int, ignore_index: Traced
) -> Traced:
    """For a matrix of samples, without weights."""
    require_kind(self.dtype, FLOATING)
    require(self.dim() == 2 and target.dim() == 1 and target.dtype == dtypes.INT64)
    require(weight is None)
    require(self.size(0) == target.size(0))
    counts = target != ignore_index
    picked = self.gather(1, target.where(counts, 0).unsqueeze(1)).select(1, 0)
    losses = (-picked).where(counts, 0)
    return traced_reduce(losses, reduction, counts.sum() if reduction == MEAN else None)


def _decomposed_cross_entropy(self: Traced, *rest: Traced) -> Traced:
    *arguments, smoothing = rest
    require(smoothing == 0)
    return self.log_softmax(1).nll_loss(*arguments)


@op(
    f"aten::nll_loss({_LIKELIHOOD}) -> Tensor",
    aliases=["nll_loss2d", "nll_loss_nd"],
    infer=_infer,
    decomposition=_decomposed_nll_loss,
)
def nll_loss(
    self: Array, target: Array, weight: Array | None, reduction: int, ignore_index: int
) -> Array:
    """Minus the log-probability of each sample's class."""
    _class_dim(self, weight)
    losses, _, total = _likelihoods(widened(self), target, weight, ignore_index)
    return reduce(losses, reduction, self.dtype, total)


@op(
    f"aten::cross_entropy_loss({_LIKELIHOOD}, float label_smoothing=0.) -> Tensor",
    infer=_infer,
    decomposition=_decomposed_cross_entropy,
)
def cross_entropy_loss(
    self: Array,
    target: Array,
    weight: Array | None,
    reduction: int,
    ignore_index: int,
    smoothing: float,
) -> Array:
    """The cross entropy of the softmax of `self` with classes, or with their probabilities."""
    dim = _class_dim(self, weight)
    if smoothing > 1:
        raise RuntimeError(f"`label_smoothing` must be at most 1, not {smoothing}")
    logs, classes = log_softmax(widened(self), dim), max(self.shape[dim], 1)
    weights = 1 if weight is None else along(weight, dim, self.ndim)
    if target.shape == self.shape:
        require_kind(target.dtype, FLOATING)
        if ignore_index >= 0:
            raise RuntimeError("`ignore_index` is only for targets that are classes")
        soft = widened(target) * (1 - smoothing) + smoothing / classes if smoothing > 0 else target
        losses = -(logs * soft * weights).sum(dim)
        return reduce(losses, reduction, dtypes.result_type((self, target)))
    losses, counts, total = _likelihoods(logs, target, weight, ignore_index)
    if smoothing > 0:
        uniform = np.where(counts, -(logs * weights).sum(dim), 0)
        losses = (1 - smoothing) * losses + smoothing / classes * uniform
    return reduce(losses, reduction, self.dtype, total)


def _score_rows(self: Array, target: Array) -> Array:
    require_rank(self, "input", 0, 1, 2)
    require_kind(self.dtype, FLOATING)
    if target.dtype != dtypes.INT64:
        raise RuntimeError(f"classes must be int64, not {target.dtype}")
    return np.atleast_2d(widened(self))


@op(
    "aten::multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, "
    "Tensor? weight=None, int reduction=1) -> Tensor",
    variants=[OUT],
)
def multi_margin_loss(
    self: Array, target: Array, p: int, margin: float, weight: Array | None, reduction: int
) -> Array:
    """How far the target's score is from leading each other score by `margin`, to the power p."""
    scores, classes = _score_rows(self, target), np.atleast_1d(target)
    if p not in (1, 2):
        raise RuntimeError(f"`p` must be 1 or 2, not {p}")
    require_shape(classes, "target", scores.shape[:1])
    require_shape(weight if weight is None else weight.ravel(), "weight", scores.shape[1:])
    check_indices(classes, scores.shape[1], name="target")
    rows = np.arange(len(scores))
    shortfalls = np.fmax(margin - scores[rows, classes, None] + scores, 0) ** p
    shortfalls[rows, classes] = 0
    losses = shortfalls.sum(1) / scores.shape[1]
    if weight is not None:
        losses *= weight.ravel()[classes]
    return reduce(losses.reshape(target.shape), reduction, self.dtype)


@op(
    "aten::multilabel_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor",
    variants=[OUT],
)
def multilabel_margin_loss(self: Array, target: Array, reduction: int) -> Array:
    """How far the score of each class listed before a -1 is from leading the others' by 1."""
    scores, classes = _score_rows(self, target), np.atleast_2d(target)
    require_shape(classes, "target", scores.shape)
    check_indices(classes[classes != -1], scores.shape[1], name="target")
    rows, slots = np.nonzero(np.logical_and.accumulate(classes >= 0, 1))
    listed, is_other = classes[rows, slots], np.ones(scores.shape, bool)
    is_other[rows, listed] = False
    shortfalls = np.fmax(1 - scores[rows, listed, None] + scores[rows], 0)
    losses = np.bincount(rows, shortfalls.sum(1, where=is_other[rows]), len(scores))
    return reduce(losses.reshape(self.shape[:-1]) / scores.shape[1], reduction, self.dtype)


def _label_rows(targets: Array, lengths: Array, blank: int) -> Array:
    """Each sample's labels with a blank before, between and after them."""
    present = np.arange(lengths.max(initial=0)) < lengths[:, None]
    fits = len(targets) == lengths.sum() if targets.ndim == 1 else len(targets) == len(lengths)
    if not fits or targets.shape[-1] < present.shape[1] or (lengths < 0).any():
        raise RuntimeError(
            f"targets of shape {list(targets.shape)} lack lengths {lengths.tolist()}"
        )
    labels = np.full((len(lengths), 2 * present.shape[1] + 1), blank)
    given = targets if targets.ndim == 1 else targets[:, : present.shape[1]][present]
    labels[:, 1::2][present] = given
    return labels


def ctc_loss(
    log_probs: Array,
    targets: Array,
    input_lengths: Any,
    target_lengths: Any,
    blank: int,
    reduction: int,
    zero_infinity: bool,
) -> Array:
    """Minus the log-probability of all the ways to spell each target with repeats and blanks."""
    require_rank(log_probs, "log_probs", 2, 3)
    require_rank(targets, "targets", 1, 2)
    require_kind(log_probs.dtype, FLOATING)
    logs = widened(log_probs if log_probs.ndim == 3 else log_probs[:, None])
    if any(
        np.size(x) and np.ravel(x).dtype.kind not in "iu" for x in (input_lengths, target_lengths)
    ):
        raise RuntimeError("the lengths must be integers")
    steps, lengths = (np.ravel(x).astype(dtypes.INT64) for x in (input_lengths, target_lengths))
    require_shape(steps, "input_lengths", logs.shape[1:2])
    require_shape(lengths, "target_lengths", logs.shape[1:2])
    if ((steps < 0) | (steps > len(logs))).any():
        raise RuntimeError(f"input lengths {steps.tolist()} must be from 0 to {len(logs)}")
    labels, rows = _label_rows(targets, lengths, blank), np.arange(len(lengths))
    check_indices(labels, logs.shape[2], name="label")
    # The log-probability of having got to each label. Two more columns keep the shifts in range.
    reached = np.full((len(labels), labels.shape[1] + 2), -np.inf, logs.dtype)
    reached[:, 2] = 0
    may_skip = labels != np.roll(labels, 2, 1)
    for step in range(steps.max(initial=0)):
        paths = np.logaddexp(reached[:, 2:], reached[:, 1:-1])
        np.logaddexp(paths, reached[:, :-2], out=paths, where=may_skip)
        paths += logs[step, rows[:, None], labels]
        np.copyto(reached[:, 2:], paths, where=(step < steps)[:, None])
    losses = -np.logaddexp(reached[rows, 2 * lengths + 2], reached[rows, 2 * lengths + 1])
    if zero_infinity:
        losses[losses == np.inf] = 0
    if reduction == MEAN:
        losses /= np.maximum(lengths, 1)
    return reduce(losses.reshape(log_probs.shape[1:-1]), reduction, log_probs.dtype)


for _overload, _lengths in (("IntList", "int[]"), ("Tensor", "Tensor")):
    op(
        f"aten::ctc_loss.{_overload}(Tensor log_probs, Tensor targets, {_lengths} input_lengths, "
        f"{_lengths} target_lengths, int blank=0, int reduction=1, bool zero_infinity=False)"
        " -> Tensor"
    )(ctc_loss)
