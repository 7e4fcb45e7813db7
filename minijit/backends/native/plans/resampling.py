"""Plans for interpolation and adaptive pooling, which resize one dimension at a time.

The operators' own tables say which elements each position of the result draws on.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.backends.native.kernels.resampling import MOST_UNROLLED, resampler
from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import copying, reductions
from minijit.backends.native.plans.epilogue import Pending, pending, start
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.rearranging import by_kernel, model_of
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, blocks, require
from minijit.dtypes import Array
from minijit.operators.library.nn.interpolation import Taps
from minijit.operators.library.nn.pooling import bins

_PATCH_ELEMENTS = 2048


def interpolate(
    taps_of: Callable[..., list[Taps]], plan: Plan, source: View, *rest: Any
) -> Pending:
    require(source.dtype == plan.dtype)
    tables = by_kernel(taps_of, model_of(source, source.as_seen().strides), *rest)
    result = start(plan, source)
    for dim, (places, weights) in reversed([*enumerate(tables, 2)]):
        if weights is not None or not np.array_equal(places[0], range(source.shape[dim])):
            counts = np.full(places.shape[1], len(places))
            combine = "sum" if weights is None else "weigh"
            result = _resized(plan, result, dim, combine, places, counts, weights)
    order = CHANNELS_LAST if source.looks_channels_last else range(source.rank)
    return result._replace(order=tuple(order))


def adaptive_avg_pool(rank: int, plan: Plan, source: View, sizes: Ints) -> View | Pending:
    if [*sizes] == [1] * rank and source.rank - rank in (1, 2):
        return reductions.mean(plan, source, range(-rank, 0), True, None)
    return _adaptive(rank, plan, source, sizes, "sum")


def adaptive_max_pool(rank: int, plan: Plan, source: View, sizes: Ints) -> tuple[Pending, None]:
    return _adaptive(rank, plan, source, sizes, "max"), None  # nothing uses the indices


def _adaptive(rank: int, plan: Plan, source: View, sizes: Ints, combine: str) -> Pending:
    require(source.rank - rank in (1, 2) and len(sizes) == rank and min(sizes) > 0)
    require(math.prod(sizes) < 1 << 32)
    result = start(plan, source)
    for dim, size in enumerate(sizes, source.rank - rank):
        starts, counts = bins(source.shape[dim], size)
        places = np.add.outer(range(counts.max()), starts)
        result = _resized(plan, result, dim, combine, places, counts, None)
        if combine == "sum":
            divisors = counts.astype(plan.dtype).reshape(-1, *[1] * (source.rank - 1 - dim))
            result = result.then(Expr.__truediv__, View.of(divisors))
    return result._replace(order=tuple(range(source.rank)))


def _resized(
    plan: Plan,
    given: Pending,
    dim: int,
    combine: str,
    places: Array,
    counts: Array,
    weights: Array | None,
) -> Pending:
    """Resize along `dim`. `places` and `weights` are (tap, position), with `counts` in use."""
    source = given.tree if isinstance(given.tree, View) else given.settle()
    shape = list(source.shape)
    shape[dim] = len(counts)

    least = min(int(counts.min()), MOST_UNROLLED)

    def add_step(result: Pending) -> View:
        order = _order(plan, source, dim)
        output = result.output(order, result.place_for(order))
        # Those before `dim` in memory are the outer dimension, or if only columns follow, the rows.
        before, (*between, last) = order[: order.index(dim)], order[order.index(dim) + 1 :]
        if not between:
            before, between = before[:1], before[1:]
        arranged = *before, dim, *between, last
        outer, rows = (math.prod(shape[each] for each in dims) for dims in (before, between))
        sizes, columns = (outer, source.shape[dim], rows, shape[last]), shape[last]
        flat = source.permuted(*arranged).try_reshaped(*sizes)
        if flat is None or not flat.runs_along(3):
            flat = copying.copied(plan, source, order).permuted(*arranged).reshaped(*sizes)
        work = output.result.size * (int(counts.max()) * 2 + copying.WORK_PER_ELEMENT)
        by_columns = cut(columns, 1, plan.lanes, _PATCH_ELEMENTS)
        parts = blocks(wanted_tasks(work), outer * len(counts))
        output.permuted(*arranged).reshaped(plan, outer, len(counts), rows, columns).run(
            plan,
            resampler(plan.dtype, combine, least, bool(counts.max() > least)),
            work,
            cut(rows, parts, 1, blocks(_PATCH_ELEMENTS, by_columns.size)),
            by_columns,
            source=flat,
            places=View.of(places.T),
            counts=View.of(counts),
            weights=None if weights is None else View.of(weights.T.astype(plan.dtype)),
        )
        return output.result

    return pending(plan, shape, range(len(shape)), add_step)


def _order(plan: Plan, source: View, dim: int) -> list[int]:
    """Choose a layout whose last dimension fills vectors, and is not `dim`."""
    channel, sizes = min(1, dim - 1), source.shape
    order = list(range(source.rank))
    fills = sizes[channel] % (plan.lanes // 2) == 0 or sizes[channel] >= 4 * plan.lanes
    if fills and (source.runs_along(channel) or sizes[-1] < plan.lanes or dim == order[-1]):
        last = channel
    else:
        others = [each for each in reversed(order) if each != dim]
        last = max(others, key=lambda each: min(sizes[each], plan.lanes))
    return [*(each for each in order if each != last), last]
