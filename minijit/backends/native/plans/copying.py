"""Steps that copy, transpose, fill and pad."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from minijit.backends.native.kernels.copying import OUTER_LOOPS, SMALLEST_SQUARE, copier
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import Ints, View, blocks, merged, require

WORK_PER_ELEMENT = 8
_SMALL_ELEMENTS = 1 << 14
_FEW_COLUMNS, _SHORT_RUN, _LONGEST_RUN = 8, 256, 1 << 14


def copy(plan: Plan, source: View, target: View) -> None:
    require((source.dtype, source.shape) == (target.dtype, target.shape))
    order = sorted(range(target.rank), key=lambda dim: -target.strides[dim])
    source, target = source.permuted(*order), target.permuted(*order)
    loops = merged(target.shape, [source.strides, target.strides])
    loops[:0] = [(1, (0, 0))] * (2 - len(loops))
    way, lanes = _arrange(plan, source, loops)
    require(len(loops) <= OUTER_LOOPS + 2)
    loops[:0] = [(1, (0, 0))] * (OUTER_LOOPS + 2 - len(loops))
    shape = [size for size, _ in loops]
    work = target.size * WORK_PER_ELEMENT * (4 if lanes == 1 else 1)
    outer, parts = math.prod(shape[:-2]), wanted_tasks(work)
    # A short strip keeps few lines of the cache in use, where the two layouts differ.
    is_strip = way == "vectors" and loops[-3][1][0] == shape[-1] * source.dtype.itemsize
    most = 64 if way == "squares" else 8 if is_strip else 1 << 62
    columns = cut(shape[-1], 1, plan.lanes, _LONGEST_RUN if way == "vectors" else _SHORT_RUN)
    rows = cut(shape[-2], blocks(parts, outer * columns.number), lanes, most)
    planes = cut(outer * rows.number * columns.number, parts)
    plan.run(
        copier(source.dtype, way, lanes),
        planes.number,
        work,
        source=source.strided(shape, [each[0] for _, each in loops]),
        target=target.strided(shape, [each[1] for _, each in loops]),
        rows=rows,
        columns=columns,
        planes=planes,
        **{f"size_{dim}": count for dim, count in enumerate(shape)},
    )


def _arrange(plan: Plan, source: View, loops: list[tuple[int, tuple[int, ...]]]) -> tuple[str, int]:
    """Choose the way to copy and the length of its vectors, and reorder `loops` to suit."""
    itemsize, (columns, (source_step, target_step)) = source.dtype.itemsize, loops[-1]

    def lanes(*sizes: int) -> int:
        return 1 << min(plan.lanes, *sizes).bit_length() - 1

    if source.dtype == plan.dtype and target_step == itemsize and columns >= 4:
        if source_step in (0, itemsize):
            return "vectors" if source_step else "splats", lanes(columns)
        for loop in loops[:-1]:
            if loop[1][0] == itemsize and lanes(loop[0], columns) * itemsize >= SMALLEST_SQUARE:
                loops.remove(loop)
                loops.insert(-1, loop)
                return "squares", lanes(loop[0], columns)
    if columns < _FEW_COLUMNS <= loops[-2][0]:
        loops[-2:] = loops[-1], loops[-2]
    return "scalars", 1


def copied(plan: Plan, source: View, order: Ints | None = None) -> View:
    target = plan.temporary(source.shape, order, dtype=source.dtype)
    copy(plan, source, target)
    return target


def reshaped(plan: Plan, source: View, *shape: int) -> View:
    """A view where that is possible, and a copy elsewhere."""
    return source.try_reshaped(*shape) or copied(plan, source).reshaped(*shape)


def fill(plan: Plan, target: View, number: float | View) -> None:
    if target.size:
        source = number if isinstance(number, View) else View.of(np.array(number, plan.dtype))
        copy(plan, source.expanded(target.shape), target)


def padded(
    plan: Plan,
    source: View,
    widths: Sequence[tuple[int, int]],
    number: float | View = 0,
    order: Ints | None = None,
    slack: int = 0,
) -> View:
    """A copy with `number` before and after each of the last dimensions."""
    lead = source.rank - len(widths)
    sizes = [size + sum(pair) for size, pair in zip(source.shape[lead:], widths)]
    whole = inside = plan.temporary([*source.shape[:lead], *sizes], order, slack)
    at_once = whole.size <= _SMALL_ELEMENTS and whole.size > source.size
    if at_once:
        fill(plan, whole, number)
    for dim, (before, after) in enumerate(widths, lead):
        if not at_once:
            fill(plan, inside.narrowed(dim, 0, before), number)
            fill(plan, inside.narrowed(dim, before + source.shape[dim], after), number)
        inside = inside.narrowed(dim, before, source.shape[dim])
    copy(plan, source, inside)
    return whole
