"""Plans for `pad`. Padding with a constant stays pending, in case a convolution follows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Pending, pending, run_alone, settled
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, require
from minijit.operators.library.nn.padding import widths_of
from minijit.operators.library.nn.windows import Slide


@dataclass(frozen=True, eq=False)
class Padding:
    """The work of a pending `pad`, which a convolution may take over as its own padding."""

    source: View
    widths: Sequence[tuple[int, int]]  # of the last dimensions
    number: float

    def __call__(self, result: Pending) -> View:
        order = self.source.memory_order
        view = copying.padded(result.plan, self.source, self.widths, self.number, order)
        return view if result.tree is self else run_alone(result, view)


def unpadded(input: View | Pending, window: Sequence[Slide]) -> tuple[View, Sequence[Slide]]:
    """Move the zeros of a pending `pad` from the input into the window."""
    padding = input.tree if isinstance(input, Pending) else None
    if not isinstance(padding, Padding) or padding.number or len(padding.widths) > len(window):
        return settled(input), window
    widths = [*[(0, 0)] * len(window), *padding.widths][-len(window) :]
    return padding.source, [
        each._replace(before=each.before + before, after=each.after + after)
        for each, (before, after) in zip(window, widths)
    ]


def pad(plan: Plan, source: View, amounts: Ints, mode: str, value: float | None) -> View | Pending:
    widths = widths_of(source.shape, amounts)
    require(not 3e38 < abs(value or 0) < np.inf)  # which float32 refuses
    margins = [(max(before, 0), max(after, 0)) for before, after in widths]
    if mode != "constant":
        require(not value and 0 < len(widths) <= 3 and source.rank - len(widths) in (1, 2))
        result = _cropped(_extended(plan, source, margins, mode), widths)
        return _seen_like(result, source) if len(widths) == 2 else result.seen_in(None)
    kept = _cropped(source, widths)
    if not any(map(any, margins)):
        return _seen_like(kept, source)
    require(source.dtype == plan.dtype)
    added = [*[0] * source.rank, *map(sum, margins)][-source.rank :]
    shape = [size + more for size, more in zip(kept.shape, added)]
    order = CHANNELS_LAST if source.looks_channels_last else range(source.rank)
    return pending(plan, shape, order, Padding(kept, margins, value or 0))


def constant(plan: Plan, source: View, amounts: Ints, value: float) -> View | Pending:
    return pad(plan, source, amounts, "constant", value)


def edges(mode: str, rank: int, plan: Plan, source: View, amounts: Ints) -> View | Pending:
    require(len(amounts) == 2 * rank)
    return pad(plan, source, amounts, mode, None)


def _extended(plan: Plan, source: View, widths: list[tuple[int, int]], mode: str) -> View:
    """A copy whose margins reflect or replicate its edges."""
    result = copying.padded(plan, source, widths, 0, source.memory_order)
    for dim, (before, after) in enumerate(widths, source.rank - len(widths)):
        last = before + source.shape[dim] - 1
        require(mode == "replicate" or max(before, after) < source.shape[dim])
        for edge, count, outward in ((before, before, -1), (last, after, 1)):
            inward = -outward if mode == "reflect" else 0
            if count:
                margin = _ray(result, dim, edge, count, outward)
                copying.copy(plan, _ray(result, dim, edge, count, inward), margin)
    return result


def _cropped(source: View, widths: list[tuple[int, int]]) -> View:
    """What negative widths of padding leave."""
    for dim, (before, after) in enumerate(widths, source.rank - len(widths)):
        if min(before, after) < 0:
            length = source.shape[dim] + min(before, 0) + min(after, 0)
            require(length > 0)
            source = source.narrowed(dim, max(-before, 0), length)
    return source


def _ray(view: View, dim: int, start: int, count: int, step: int) -> View:
    """The `count` places along `dim` that follow `start`, `step` apart."""
    first = view.narrowed(dim, start + step, 1)
    shape, strides = list(first.shape), list(first.strides)
    shape[dim], strides[dim] = count, strides[dim] * step
    return first.strided(shape, strides)


def _seen_like(result: View, source: View) -> View:
    return result.seen_in(CHANNELS_LAST if source.looks_channels_last else None)
