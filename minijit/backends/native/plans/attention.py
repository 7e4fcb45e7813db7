"""Plans for attention, and for the layers that are built around it.

Attention that is written out, as a product, pointwise operators, a softmax and another product,
gets the same kernel as the operator: a softmax stays pending until it is known what reads it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minijit.backends.native.kernels import attention as kernels
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.loops.form.expressions import Expr, constant, select
from minijit.backends.native.plans import copying, gemm, pointwise
from minijit.backends.native.plans.epilogue import (
    Output,
    Pending,
    combine,
    pending,
    run_alone,
    settled,
)
from minijit.backends.native.plans.normalising import layer_norm
from minijit.backends.native.plans.plan import Blocks, Plan, cut, wanted_tasks
from minijit.backends.native.plans.products import Product, dense_rows, linear, matmul
from minijit.backends.native.plans.reductions import decline_unless_finite
from minijit.backends.native.plans.softmax import softmax as plain_softmax
from minijit.backends.native.plans.views import View, as_double, blocks, broadcast_shape, require
from minijit.dtypes import BOOL
from minijit.operators.library.nn.attention import KEY_PADDING, result_order

_LEAST_SKIPPING_LENGTH = 96
_MOST_HEAD_SIZE = 256  # beyond, two products are faster, if their scores are not too many
_MOST_SCORES = 1 << 21
_WORK_PER_SCORE = 30
_LEAST_KEYS_TO_COPY = 512


@dataclass(frozen=True)
class _Softmax:
    """The source of a pending softmax along the rows of a product."""

    scores: Pending

    def __call__(self, result: Pending) -> View:
        weights = plain_softmax("plain", result.plan, self.scores, -1)
        return weights if result.tree is self else run_alone(result, weights)


def softmax(plan: Plan, scores: View | Pending, dim: int, *_: Any) -> View | Pending:
    is_product = isinstance(scores, Pending) and isinstance(scores.source, Product)
    if isinstance(scores, Pending) and is_product and dim in (-1, len(scores.shape) - 1):
        return pending(plan, scores.shape, range(len(scores.shape)), _Softmax(scores))
    return plain_softmax("plain", plan, scores, dim)


def product(multiply: Callable[..., Pending], plan: Plan, left: Any, right: View) -> View | Pending:
    """Plan `matmul` or its like by `multiply`, unless it completes an attention."""
    if isinstance(left, Pending) and isinstance(left.tree, _Softmax):
        scores = left.tree.scores
        is_alike = right.dtype == plan.dtype and right.rank == len(scores.shape) >= 2
        fits = is_alike and right.shape[:-1] == (*scores.shape[:-2], scores.shape[-1])
        if fits and _suits_kernel(scores, right):
            return _attend(scores, right, 1.0, is_safe=False, skips=False).seen_in(None)
    return multiply(plan, settled(left), right)


def attention(
    plan: Plan,
    query: View,
    key: View,
    value: View,
    mask: View | None,
    dropout: float,
    is_causal: bool,
    scale: View | float | None,
    enable_gqa: bool,
) -> View:
    require(min(query.rank, key.rank, value.rank) >= 2 and key.shape[-2] == value.shape[-2])
    if enable_gqa:
        require(min(query.rank, key.rank, value.rank) >= 3)
        key, value = (_repeated(plan, each, query.shape[-3]) for each in (key, value))
    order = result_order(query.as_seen(), key.as_seen(), value.as_seen())
    lead = broadcast_shape(query.shape[:-2], key.shape[:-2], value.shape[:-2])
    query, key, value = (each.expanded(lead + each.shape[-2:]) for each in (query, key, value))
    length, keys = query.shape[-2], key.shape[-2]
    masks = [] if mask is None else [mask]
    if is_causal:  # each column of the triangle is the one before, moved down
        line = View.of(np.arange(length + keys) >= keys - 1)
        masks.append(line.strided((length, keys), (1, -1), keys - 1))
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    scores = matmul(plan, query, key.transposed())
    require(value.dtype == plan.dtype)
    is_fused = _suits_kernel(scores, value)
    scores = scores if is_fused else scores.then(Expr.__mul__, scale)
    skips = is_causal and is_fused and length > _LEAST_SKIPPING_LENGTH
    skips &= all(each.dtype == BOOL for each in masks)
    if skips:
        scores = scores.then(lambda x: x * 0 + x)  # an infinity becomes NaN, for the guard
    for each in masks:
        if each.dtype == BOOL:
            scores = combine(plan, plan.dtype, _masked, scores, each.expanded(scores.shape))
        else:
            scores = scores.then(Expr.__add__, each.expanded(scores.shape))
    if not is_fused:
        weights = plain_softmax("safe", plan, scores, -1)
        return matmul(plan, weights, value).settle().seen_in(order)
    result = _attend(scores, value, scale, is_safe=True, skips=skips)
    if skips:
        # The interpreter masks by adding -inf, and multiplies every value by its weight. So an
        # infinite or NaN key or value reaches even the queries that would skip it here. The last
        # queries see all keys, so the result shows whether there is one.
        decline_unless_finite(plan, result)
    return result.seen_in(order)


def _suits_kernel(scores: Pending, value: View) -> bool:
    """Whether the queries fill enough of a vector, and the heads are of a usual size."""
    assert isinstance(scores.source, Product)
    query, key, plan = scores.source.left, scores.source.right, scores.plan
    if scores.dtype != plan.dtype or scores.shape[-2:] != (query.shape[-2], key.shape[-1]):
        return False  # a vector took part
    is_usual = max(query.shape[-1], value.shape[-1]) <= _MOST_HEAD_SIZE
    is_long = math.prod(scores.shape) > _MOST_SCORES
    return query.shape[-2] >= max(plan.lanes // 2, 2) and (is_usual or is_long)


def _attend(scores: Pending, value: View, scale: View | float, is_safe: bool, skips: bool) -> View:
    """Add the step for `softmax(scores) @ value`, where the scores are a pending product.

    Its left factor is first multiplied by `scale`.
    """
    assert isinstance(scores.source, Product)
    query, key, plan = scores.source.left, scores.source.right, scores.plan
    *lead, length, keys = scores.shape
    batch, size = (math.prod(lead[:-1]), math.prod(lead[-1:])), value.shape[-1]

    def matrices(view: View, is_dense: bool) -> View:
        """See a view as (outer, inner, rows, columns), with dense rows if it is to have them."""
        view = view if not is_dense else dense_rows(plan, view)
        return copying.reshaped(
            plan, view.expanded((*lead, *view.shape[-2:])), *batch, *view.shape[-2:]
        )

    query, key = matrices(query, True), key.transposed()
    if keys >= _LEAST_KEYS_TO_COPY:  # rows that lie far apart would crowd a part of the cache
        key, value = (
            each if each.try_reshaped(each.size) else copying.copied(plan, each)
            for each in (key, value)
        )
    key, value = matrices(key, False), matrices(value, False)
    # Heads that lie side by side in the queries are usually joined so again.
    order = (0, 2, 1, 3) if len(lead) == 2 and query.strides[1] < query.strides[2] else None
    result = plan.temporary((*batch, length, size), order)
    formula, (unused, *operands) = scores.output()
    turned = [matrices(each.transposed(), each.strides[-2] != 0) for each in operands]
    changes = Output(formula, [unused, *turned])

    width = gemm.panel_width(plan, blocks(length, blocks(thread_count(), math.prod(batch))))
    queries, depth = Blocks(length, width, blocks(length, width)), query.shape[-1]
    work = math.prod(batch) * queries.number * width * keys * (depth + size + _WORK_PER_SCORE)
    patches = cut(math.prod(batch) * queries.number, 4 * wanted_tasks(work))
    spare = max(plan.lanes, kernels.MOST_TILE_ROWS)  # rows that a last tile or square may touch
    plan.run(
        kernels.attention(plan.dtype, width // plan.lanes),
        patches.number,
        work,
        epilogue=0 if scores.tree is scores.source else changes.record(plan, in_place=True),
        scale=as_double(scale),
        query=query,
        key=key,
        value=value,
        result=result,
        panel=plan.scratch((depth + spare) * width),
        scores=plan.scratch(kernels.KEYS * width),
        means=plan.scratch((size + spare) * width),
        patches=patches,
        inner=batch[1],
        queries=queries,
        keys=keys,
        depth=depth,
        size=size,
        skips=skips,
        is_safe=is_safe,
    )
    return result.reshaped(*lead, length, size)


def _masked(score: Expr, is_seen: Expr) -> Expr:
    return score + select(is_seen, score.like(0), -math.inf)


def _repeated(plan: Plan, source: View, heads: int) -> View:
    *lead, own, length, size = source.shape
    require(heads % own == 0)
    spread = source.reshaped(*lead, own, 1, length, size)
    spread = spread.expanded((*lead, own, heads // own, length, size))
    return copying.reshaped(plan, spread, *lead, heads, length, size)


def multi_head(plan: Plan, query: View, key: View, value: View, *arguments: Any) -> Any:
    width, heads, weight, bias, *projection, mask, _, _, mask_type = arguments
    require(query.rank == key.rank == value.rank == 3 and query.shape[2] == width)
    require(heads > 0 and width % heads == 0 and weight.shape[:1] == bias.shape == (3 * width,))
    require(query.shape[0] == key.shape[0] == value.shape[0])
    parts, size = [], width // heads
    for number, source in enumerate((query, key, value)):
        own = (each.narrowed(0, number * width, width) for each in (weight, bias))
        split = linear(plan, source, *own).settle().reshaped(*source.shape[:2], heads, size)
        parts.append(split.permuted(0, 2, 1, 3))
    if mask is not None:
        require(mask.dtype.kind == "b" and (mask_type != KEY_PADDING or mask.rank == 2))
        if mask_type == KEY_PADDING:
            mask = mask.reshaped(mask.shape[0], 1, 1, mask.shape[1])
        zero = constant(0, plan.dtype)
        mask = combine(plan, plan.dtype, lambda hides: _masked(zero, ~hides), mask).settle()
    mixed = attention(plan, parts[0], parts[1], parts[2], mask, 0, False, None, False)
    merged = copying.reshaped(plan, mixed.permuted(0, 2, 1, 3), *query.shape)
    return linear(plan, merged, *projection), None


def encoder_layer(plan: Plan, source: View, *arguments: Any) -> View:
    use_gelu, is_norm_first, eps = arguments[6:9]
    first, second, expand, shrink = (arguments[at : at + 2] for at in (9, 11, 13, 15))
    mask, mask_type = arguments[17:]

    def attend(x: View) -> Any:
        return multi_head(plan, x, x, x, *arguments[:6], mask, False, False, mask_type)[0]

    def feed_forward(x: View) -> Pending:
        name, *settings = ("aten::gelu", "none") if use_gelu else ("aten::relu",)
        hidden = linear(plan, x, *expand).then(pointwise.activation(name, plan.dtype, *settings))
        return linear(plan, hidden.settle(), *shrink)

    def normalised(x: View, affine: Sequence[Any]) -> View:
        return layer_norm(plan, x, x.shape[-1:], affine[0], affine[1], eps).settle()

    for block, affine in ((attend, first), (feed_forward, second)):
        change = block(normalised(source, affine) if is_norm_first else source)
        source = change.then(Expr.__add__, source).settle()
        source = source if is_norm_first else normalised(source, affine)
    return source.seen_in(None)
