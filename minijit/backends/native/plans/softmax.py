"""The plan and the kernel for softmax."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from minijit.backends.native.llvm import vector_math
from minijit.backends.native.llvm.assembler import Term
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, settled
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Task
from minijit.backends.native.plans.views import View, blocks, require
from minijit.dtypes import DType

_WORK_PER_SCORE = 30
_RUN = 4096  # short runs keep a long sum accurate


def softmax(kind: str, plan: Plan, scores: View | Pending, dim: int, dtype: None = None) -> View:
    """`kind` is "plain", "log", or "sparing", which gives 0 for a row of only -inf."""
    rank, source = len(scores.shape), settled(scores)
    require(-rank <= dim < rank and source.dtype == plan.dtype)
    order = [*(each for each in source.memory_order if each != dim % rank), dim % rank]
    columns, work = source.shape[dim], source.size * _WORK_PER_SCORE
    rows = source.size // columns
    flat = source.permuted(*order).try_reshaped(rows, columns)
    is_private = isinstance(scores, Pending)
    if flat is None or not flat.runs_along(1):
        source, is_private = copying.copied(plan, source, order), True
    result = source if is_private else plan.temporary(source.shape, order)
    size = block_size(rows, wanted_tasks(work))
    plan.run(
        _softmax_task(plan.dtype, kind),
        blocks(rows, size),
        work,
        **strided_fields("source", source.permuted(*order).reshaped(rows, columns)),
        **strided_fields("result", result.permuted(*order).reshaped(rows, columns)),
        **block_fields("rows", rows, size),
        columns=columns,
    )
    return result.seen_in(None)


@cache
def _softmax_task(dtype: DType, kind: str) -> Compiled:
    """A NaN reaches all of its row through the sum."""
    task = Task(f"softmax_{kind}", dtype)
    top, rows = task.block(task.parameters[1], "rows")
    columns, element = task.word("columns"), task.element
    with task.loop(top + rows, top) as index:
        row, result = task.pointer("source", index), task.pointer("result", index)
        largest = task.variable(float(np.finfo(dtype).min), task.vector)
        for span in task.spans(columns):
            largest.value = largest.value.at_least(span.load(row, element, -math.inf))
        shift, total = (
            largest.value.fold(Term.at_least).splat(task.lanes),
            task.variable(0, task.vector),
        )
        with task.loop(columns, step=_RUN) as start:
            part = task.variable(0, task.vector)
            for span in task.spans((columns - start).at_most(_RUN)):
                score = span.load(row.at(start, element), element, -math.inf) - shift
                weight = vector_math.call("exp", score)
                span.store(result.at(start, element), score if kind == "log" else weight)
                part.value += weight
            total.value += part.value
        sums = total.value.fold(Term.__add__).splat(task.lanes)
        if kind == "sparing":
            sums = sums.equals(0).choose(1, sums)
        common = vector_math.call("log", sums) if kind == "log" else 1 / sums
        for span in task.spans(columns):
            value = span.load(result, element)
            span.store(result, value - common if kind == "log" else value * common)
    return task.compile()
