"""Plans for rolls and shuffles, which are copies between views."""

from __future__ import annotations

from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import Ints, View, require


def roll(plan: Plan, source: View, shifts: Ints, dims: Ints) -> View:
    require(len(shifts) == len(dims) and all(-source.rank <= dim < source.rank for dim in dims))
    result = plan.temporary(source.shape, source.memory_order)
    parts = [(source, result)]
    for dim, size in enumerate(source.shape):
        shift = sum(by for by, each in zip(shifts, dims) if each % source.rank == dim) % size
        if shift:
            parts = [
                (old.narrowed(dim, before, count), new.narrowed(dim, after, count))
                for old, new in parts
                for before, after, count in ((0, shift, size - shift), (size - shift, 0, shift))
            ]
    for old, new in parts:
        copying.copy(plan, old, new)
    return result.seen_in(None)


def pixel_shuffle(plan: Plan, source: View, factor: int) -> View:
    require(source.rank >= 3 and factor > 0 and source.shape[-3] % factor**2 == 0)
    *lead, channels, height, width = source.shape
    squares = source.reshaped(*lead, channels // factor**2, factor, factor, height, width)
    turned = squares.permuted(*range(len(lead)), -5, -2, -4, -1, -3)
    shape = *lead, channels // factor**2, height * factor, width * factor
    return _shuffled(plan, turned, shape, len(lead))


def pixel_unshuffle(plan: Plan, source: View, factor: int) -> View:
    require(source.rank >= 3 and factor > 0 and not any(n % factor for n in source.shape[-2:]))
    *lead, channels, height, width = source.shape
    squares = source.reshaped(*lead, channels, height // factor, factor, width // factor, factor)
    turned = squares.permuted(*range(len(lead)), -5, -3, -1, -4, -2)
    shape = *lead, channels * factor**2, height // factor, width // factor
    return _shuffled(plan, turned, shape, len(lead))


def channel_shuffle(plan: Plan, source: View, groups: int) -> View:
    require(source.rank >= 3 and groups > 0 and source.shape[1] % groups == 0)
    batch, channels, *sizes = source.shape
    grouped = source.reshaped(batch, groups, channels // groups, *sizes)
    return _shuffled(plan, grouped.permuted(0, 2, 1, *range(3, grouped.rank)), source.shape, 1)


def _shuffled(plan: Plan, source: View, shape: Ints, channel: int) -> View:
    """Copy into a shape that merges dimensions, with the channels last if they fill vectors."""
    order = list(range(len(shape)))
    if shape[channel] >= plan.lanes:
        order.append(order.pop(channel))
    result = plan.temporary(shape, order)
    copying.copy(plan, source, result.reshaped(*source.shape))
    return result.seen_in(None)
