"""Plans for softmax over a product's rows, and for attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from minijit.dtypes import DType
from minijit.executors.native.dense import copying, products
from minijit.executors.native.dense.epilogue import Step, step
from minijit.executors.native.dense.plan import Plan, block_fields, block_size, wanted_tasks
from minijit.executors.native.dense.tasks import Compiled, Task
from minijit.executors.native.dense.views import View, blocks, broadcast_shape, require
from minijit.executors.native.runtime import vector_math
from minijit.executors.native.runtime.assembler import Term

_WORK_PER_SCORE = 30
_MOST_SCORES = 1 << 21  # held at a time


def softmax(plan: Plan, _: Sequence[Step], scores: View, dim: int, dtype: object = None) -> View:
    """In place: `scores` is a product's result, which nothing else uses."""
    require(scores.rank and dim in (-1, scores.rank - 1) and not dtype)
    _normalise(plan, scores, spares_empty_rows=False)
    return scores._replace(seen_order=None)


def _normalise(plan: Plan, scores: View, spares_empty_rows: bool) -> None:
    columns, work = scores.shape[-1], scores.size * _WORK_PER_SCORE
    rows = scores.size // columns
    size = block_size(rows, wanted_tasks(work))
    task, fields = _softmax_task(plan.dtype, spares_empty_rows), block_fields("rows", rows, size)
    plan.run(task, blocks(rows, size), work, scores=scores, columns=columns, **fields)
    plan.gain += 2 * work + 200_000


def attention(
    plan: Plan,
    _: Sequence[Step],
    query: View,
    key: View,
    value: View,
    mask: View | None,
    dropout: float,
    is_causal: bool,
    scale: View | float | None,
    enable_gqa: bool,
) -> View:
    require(min(query.rank, key.rank, value.rank) >= 2 and dropout == 0)
    require(
        not enable_gqa
        or (query.rank > 2 and query.shape[:-2] == key.shape[:-2] == value.shape[:-2])
    )
    lead = broadcast_shape(query.shape[:-2], key.shape[:-2], value.shape[:-2])
    query, key, value = (each.expanded(lead + each.shape[-2:]) for each in (query, key, value))
    length, keys = query.shape[-2], key.shape[-2]
    masks = [] if mask is None else [mask]
    if is_causal:  # each row of the triangle is the one above, moved along
        line = View.of(np.arange(length + keys) < length)
        masks.append(line.strided((length, keys), (-1, 1), length - 1))
    masks = [each.expanded((*lead, length, keys)) for each in masks]
    scaling = step("mul", query.shape[-1] ** -0.5 if scale is None else scale)

    def attend(query: View, key: View, value: View, *masks: View) -> View:
        steps = [step("attend_where" if each.dtype.kind == "b" else "add", each) for each in masks]
        scores = products.matmul(plan, [scaling, *steps], query, key.transposed())
        _normalise(plan, scores, spares_empty_rows=True)
        return products.matmul(plan, [], scores, value)

    if math.prod(lead) * length * keys <= _MOST_SCORES:
        return attend(query, key, value, *masks)
    result = plan.temporary((*lead, length, value.shape[-1]))
    pending = [[result, query, key, value, *masks]]
    while pending:
        views = pending.pop()
        sizes = views[0].shape[:-1]
        if math.prod(sizes) * keys <= _MOST_SCORES or max(sizes) == 1:
            copying.copy(plan, attend(*views[1:]), views[0])
            continue
        dim = next(dim for dim, size in enumerate(sizes) if size > 1)
        uncut = (2, 3) if dim == len(lead) else ()  # every query needs all keys and values
        for part in ((0, sizes[dim] // 2), (sizes[dim] // 2, blocks(sizes[dim], 2))):
            pending.append(
                [v if n in uncut else v.narrowed(dim, *part) for n, v in enumerate(views)]
            )
    return result


def _across(vector: Term, combine: str) -> Term:
    """All lanes combined, in every lane."""
    distance = vector.lanes
    while distance := distance // 2:
        other = vector.shuffle(vector, [lane ^ distance for lane in range(vector.lanes)])
        vector = vector + other if combine == "sum" else vector.at_least(other)
    return vector


@cache
def _softmax_task(dtype: DType, spares_empty_rows: bool) -> Compiled:
    """A row of only -inf gives NaN, or in attention 0. A NaN reaches its row through the sum."""
    task = Task("softmax", dtype)
    top, rows = task.block(task.parameters[1], "rows")
    columns, element = task.word("columns"), task.element
    with task.loop(top + rows, top) as index:
        row = task.pointer("scores").at(index * columns, element)
        largest = task.variable(float(np.finfo(dtype).min), task.vector)
        for span in task.spans(columns):
            largest.value = largest.value.at_least(span.load(row, element, -math.inf))
        shift, total = _across(largest.value, "max"), task.variable(0, task.vector)
        with task.loop(columns, step=4096) as start:  # short runs keep a long sum accurate
            part, run = task.variable(0, task.vector), row.at(start, element)
            for span in task.spans((columns - start).at_most(4096)):
                weight = vector_math.call("exp", span.load(run, element, -math.inf) - shift)
                span.store(run, weight)
                part.value += weight
            total.value += part.value
        divisor = _across(total.value, "sum")
        factor = 1 / (divisor.equals(0).choose(1, divisor) if spares_empty_rows else divisor)
        for span in task.spans(columns):
            span.store(row, span.load(row, element) * factor)
    return task.compile()
