"""Plans for joining, padding and upsampling, which are copies into parts of a result."""

from __future__ import annotations

import numpy as np

from minijit.backends.native.plans import copying
from minijit.backends.native.plans.images import looks_channels_last
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, require


def cat(plan: Plan, parts: list[View], dim: int) -> View:
    require(parts and -parts[0].rank <= dim < parts[0].rank)
    dim, shape = dim % parts[0].rank, list(parts[0].shape)
    require(all(each.rank == len(shape) for each in parts))
    shape[dim] = sum(each.shape[dim] for each in parts)
    result, start = plan.temporary(shape, max(parts, key=lambda each: each.size).memory_order), 0
    for part in parts:
        copying.copy(plan, part, result.narrowed(dim, start, part.shape[dim]))
        start += part.shape[dim]
    return _seen_like(result, *parts)


def _seen_like(result: View, *sources: View) -> View:
    return result.seen_in(CHANNELS_LAST if all(map(looks_channels_last, sources)) else None)


def pad(plan: Plan, source: View, amounts: Ints, mode: str, value: float | None) -> View:
    widths = list(zip(amounts[::2], amounts[1::2]))[::-1]
    require(
        len(amounts) % 2 == 0 and len(widths) <= source.rank and not 3e38 < abs(value or 0) < np.inf
    )
    result = copying.padded(plan, source, widths, value or 0, source.memory_order)
    if mode != "constant":
        require(not value and len(widths) <= 3 and source.rank - len(widths) in (1, 2))
        for dim, (before, after) in enumerate(widths, source.rank - len(widths)):
            last = before + source.shape[dim] - 1
            require(mode == "replicate" or max(before, after) < source.shape[dim])
            for edge, count, outward in ((before, before, -1), (last, after, 1)):
                inward = -outward * (mode == "reflect")
                if count:
                    margin = _ray(result, dim, edge, count, outward)
                    copying.copy(plan, _ray(result, dim, edge, count, inward), margin)
    return (
        _seen_like(result, source)
        if mode == "constant" or len(widths) == 2
        else result.seen_in(None)
    )


def _ray(view: View, dim: int, start: int, count: int, step: int) -> View:
    """The `count` places along `dim` that follow `start`, `step` apart."""
    first = view.narrowed(dim, start + step, 1)
    shape, strides = list(first.shape), list(first.strides)
    shape[dim], strides[dim] = count, strides[dim] * step
    return first.strided(shape, strides)


def upsample(rank: int, plan: Plan, source: View, size: None, scales: list[float]) -> View:
    require(source.rank == rank + 2 and size is None and len(scales) == rank)
    pairs = [(count, int(scale)) for count, scale in zip(source.shape[2:], scales)]
    lead = source.shape[:2]
    result = plan.temporary(
        [*lead, *(count * scale for count, scale in pairs)], source.memory_order
    )
    target = result.reshaped(*lead, *(size for pair in pairs for size in pair))
    spread = source.reshaped(*lead, *(size for count, _ in pairs for size in (count, 1)))
    copying.copy(plan, spread.expanded(target.shape), target)
    return _seen_like(result, source)
