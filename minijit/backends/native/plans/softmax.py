"""Plans for softmax."""

from __future__ import annotations

import math
from typing import Any

from minijit.backends.native.kernels import reductions
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, settled
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import (
    View,
    blocks,
    require,
)

_WORK_PER_SCORE = 30


def softmax(kind: str, plan: Plan, scores: View | Pending, dim: int, *_: Any) -> View:
    """Plan a softmax of the kernel's `kind`. It overwrites scores that are still pending."""
    rank, source = len(scores.shape), settled(scores)
    require(-rank <= dim < rank and source.dtype == plan.dtype)
    order = [*(each for each in source.memory_order if each != dim % rank), dim % rank]
    columns, work = source.shape[dim], source.size * _WORK_PER_SCORE
    rows, later = source.size // columns, math.prod(source.shape[dim % rank + 1 :])
    if columns <= reductions.MOST_TERMS_ACROSS and later >= 4 * plan.lanes:
        return _softmax_across(kind, plan, source, (rows // later, columns, later))
    flat = source.permuted(*order).try_reshaped(rows, columns)
    is_private = isinstance(scores, Pending)
    if flat is None or not flat.runs_along(1):
        source, is_private = copying.copied(plan, source, order), True
    result = source if is_private else plan.temporary(source.shape, order)
    by_rows = cut(rows, wanted_tasks(work))
    plan.run(
        reductions.softmax(plan.dtype, kind),
        by_rows.number,
        work,
        source=source.permuted(*order).reshaped(rows, columns),
        result=result.permuted(*order).reshaped(rows, columns),
        rows=by_rows,
        columns=columns,
    )
    return result.seen_in(None)


def _softmax_across(kind: str, plan: Plan, source: View, shape: tuple[int, int, int]) -> View:
    """A softmax over the few channels of many pixels, with the pixels in the vectors."""
    planes = source.try_reshaped(*shape)
    if planes is None or not planes.runs_along(2):
        result = planes = copying.copied(plan, source).reshaped(*shape)
    else:
        result = plan.temporary(shape)
    work = source.size * _WORK_PER_SCORE
    columns = cut(shape[2], blocks(wanted_tasks(work), shape[0]), plan.lanes)
    pieces = cut(shape[0] * columns.number, wanted_tasks(work))
    plan.run(
        reductions.softmax_across(plan.dtype, kind),
        pieces.number,
        work,
        source=planes,
        result=result,
        pieces=pieces,
        columns=columns,
        terms=shape[1],
    )
    return result.reshaped(*source.shape).seen_in(None)
