"""Plans for `cat`, which fills each part of its result."""

from __future__ import annotations

from functools import partial

from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, pending, run_output, settled
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, View, require


def cat(plan: Plan, parts: list[View | Pending], dim: int) -> Pending:
    rank = len(parts[0].shape) if parts else 0
    require(-rank <= dim < rank)
    dim, shape = dim % rank, list(parts[0].shape)
    shape[dim] = sum(each.shape[dim] for each in parts if len(each.shape) == rank)
    for part in parts:
        require(part.dtype == plan.dtype and len(part.shape) == rank)
        require(all(a == b or n == dim for n, (a, b) in enumerate(zip(part.shape, shape))))
    order = CHANNELS_LAST if all(map(_looks_channels_last, parts)) else range(rank)
    return pending(plan, shape, order, partial(_join, parts, dim))


def _join(given: list[View | Pending], dim: int, result: Pending) -> View:
    """Fill each part of the result. A pending one is computed in its place, if it can be."""
    plan, has_epilogue = result.plan, result.tree is not result.source
    parts = [settled(each) if has_epilogue or dim != 1 else each for each in given]
    if not any(isinstance(each, View) for each in parts):  # one must choose the layout
        parts[-1] = settled(parts[-1])
    largest = max((each for each in parts if isinstance(each, View)), key=lambda each: each.size)
    output, start = result.output(largest.memory_order), 0
    is_last = largest.memory_order == (0, *range(2, largest.rank), 1)
    for part in parts:
        place = output.map(partial(View.narrowed, dim=dim, start=start, length=part.shape[dim]))
        start += part.shape[dim]
        if isinstance(part, Pending) and is_last:
            part = part._replace(place=place.result)
        view = settled(part)
        if has_epilogue:
            run_output(plan, view, place)
        elif view.buffer is not output.result.buffer:
            copying.copy(plan, view, place.result)
    return output.result


def _looks_channels_last(part: View | Pending) -> bool:
    if isinstance(part, Pending):
        part = part.plan.temporary(part.shape, part.order)
    return part.looks_channels_last
