"""Plans for attention, and for the layers that are built around it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from minijit.backends.native.loops.form.arithmetic import is_finite
from minijit.backends.native.loops.form.expressions import Expr, constant, select
from minijit.backends.native.plans import copying, pointwise
from minijit.backends.native.plans.epilogue import Pending, combine
from minijit.backends.native.plans.normalising import layer_norm, mean, softmax
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.products import linear, matmul
from minijit.backends.native.plans.views import View, blocks, broadcast_shape, require
from minijit.dtypes import BOOL
from minijit.operators.library.nn.attention import KEY_PADDING, result_order

_LEAST_BAND, _MOST_BANDS = 96, 8
_MOST_SCORES = 1 << 21  # held at a time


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
    if is_causal:  # each row of the triangle is the one above, moved along
        line = View.of(np.arange(length + keys) < length)
        masks.append(line.strided((length, keys), (-1, 1), length - 1))
    masks = [each.expanded((*lead, length, keys)) for each in masks]
    scale = query.shape[-1] ** -0.5 if scale is None else scale

    # Causal queries are taken in bands, which skip the keys that none of them sees.
    has_bands = is_causal and length > _LEAST_BAND and all(m.dtype.kind == "b" for m in masks)
    band = max(_LEAST_BAND, blocks(length, _MOST_BANDS)) if has_bands else length

    def attend(query: View, key: View, value: View, *masks: View) -> View:
        scores = matmul(plan, query, key.transposed()).then(Expr.__mul__, scale)
        if has_bands:
            scores = scores.then(lambda x: x * 0 + x)  # an infinity becomes NaN, for the guard
        for mask in masks:
            if mask.dtype.kind == "b":
                scores = combine(plan, plan.dtype, _masked, scores, mask)
            else:
                scores = scores.then(Expr.__add__, mask)
        return matmul(plan, softmax("safe", plan, scores, -1), value).settle()

    if math.prod(lead) * length * keys <= _MOST_SCORES and not has_bands:
        return attend(query, key, value, *masks).seen_in(order)
    result = plan.temporary((*lead, length, value.shape[-1]))
    parts = []
    for first in range(0, length, band):
        rows = partial(View.narrowed, dim=-2, start=first, length=min(band, length - first))
        seen = min(first + band, keys) if first + band < length else keys
        earlier = (each.narrowed(-2, 0, seen) for each in (key, value))
        parts.append(
            [rows(result), rows(query), *earlier, *(rows(m).narrowed(-1, 0, seen) for m in masks)]
        )
    while parts:
        views = parts.pop()
        sizes = views[0].shape[:-1]
        if math.prod(sizes) * views[2].shape[-2] <= _MOST_SCORES or max(sizes) == 1:
            copying.copy(plan, attend(*views[1:]), views[0])
            continue
        dim = next(dim for dim, size in enumerate(sizes) if size > 1)
        uncut = (2, 3) if dim == len(lead) else ()  # every query needs all keys and values
        for part in ((0, sizes[dim] // 2), (sizes[dim] // 2, blocks(sizes[dim], 2))):
            parts.append([v if n in uncut else v.narrowed(dim, *part) for n, v in enumerate(views)])
    if has_bands:
        _decline_unless_finite(plan, result)
    return result.seen_in(order)


def _masked(score: Expr, is_seen: Expr) -> Expr:
    return score + select(is_seen, score.like(0), -math.inf)


def _decline_unless_finite(plan: Plan, result: View) -> None:
    """Guard attention by bands against infinite and NaN operands.

    The interpreter masks by adding -inf, and multiplies every value by its weight. So such a key or
    value reaches even the queries that do not see it, which a band would skip. The last band sees
    all keys, so the result shows whether there is one.
    """
    total = mean(plan, result, range(result.rank), False, None)
    flag = combine(plan, BOOL, lambda x, flag: flag | ~is_finite(x), total, plan.declines)
    flag.settle(into=plan.declines)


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
