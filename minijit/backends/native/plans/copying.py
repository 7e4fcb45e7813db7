"""Steps that copy, transpose, fill and pad."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from minijit.backends.native.llvm.assembler import Term
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Task
from minijit.backends.native.plans.views import Ints, View, blocks, merged, require
from minijit.dtypes import DType

WORK_PER_ELEMENT = 8
_OUTER_LOOPS = 4
_SMALL_ELEMENTS = 1 << 14


def copy(plan: Plan, source: View, target: View) -> None:
    require((source.dtype, source.shape) == (target.dtype, target.shape))
    order = sorted(range(target.rank), key=lambda dim: -target.strides[dim])
    source, target = source.permuted(*order), target.permuted(*order)
    loops = merged(target.shape, [source.strides, target.strides])
    loops[:0] = [(1, (0, 0))] * (2 - len(loops))
    itemsize, lanes = source.dtype.itemsize, plan.lanes
    columns, (source_step, target_step) = loops[-1]
    way = "scalars"
    if source.dtype == plan.dtype and columns >= lanes and target_step == itemsize:
        across = [loop for loop in loops[:-1] if loop[1][0] == itemsize and loop[0] >= lanes]
        if source_step in (0, itemsize):
            way = "vectors" if source_step else "splats"
        elif across:
            way = "squares"
            loops.remove(across[0])
            loops.insert(-1, across[0])
    require(len(loops) <= _OUTER_LOOPS + 2)
    loops[:0] = [(1, (0, 0))] * (_OUTER_LOOPS + 2 - len(loops))
    shape = [size for size, _ in loops]
    work = target.size * WORK_PER_ELEMENT * (4 if way == "scalars" else 1)
    outer, parts = math.prod(shape[:-2]), wanted_tasks(work)
    # A short strip keeps few lines of the cache in use, where the two layouts differ.
    is_strip = way == "vectors" and loops[-3][1][0] == columns * itemsize
    most = 64 if way == "squares" else 8 if is_strip else 1 << 62
    rows = block_size(shape[-2], blocks(parts, outer), lanes, most)
    planes = outer * blocks(shape[-2], rows)
    size = block_size(planes, parts)
    plan.run(
        _copy_task(source.dtype, way),
        blocks(planes, size),
        work,
        **strided_fields("source", source.strided(shape, [each[0] for _, each in loops])),
        **strided_fields("target", target.strided(shape, [each[1] for _, each in loops])),
        **{f"size_{dim}": count for dim, count in enumerate(shape)},
        **block_fields("rows", shape[-2], rows),
        **block_fields("planes", planes, size),
    )


def copied(plan: Plan, source: View, order: Ints | None = None) -> View:
    target = plan.temporary(source.shape, order, dtype=source.dtype)
    copy(plan, source, target)
    return target


def reshaped(plan: Plan, source: View, *shape: int) -> View:
    """A view where that is possible, and a copy elsewhere."""
    return source.try_reshaped(*shape) or copied(plan, source).reshaped(*shape)


def fill(plan: Plan, target: View, number: float) -> None:
    if target.size:
        copy(plan, View.of(np.array(number, plan.dtype)).expanded(target.shape), target)


def padded(
    plan: Plan,
    source: View,
    widths: Sequence[tuple[int, int]],
    number: float = 0,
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


@cache
def _copy_task(dtype: DType, way: str) -> Compiled:
    """Vectors and squares need a vector's length, and step back at the end instead of masking."""
    task = Task(f"copy_{way}", dtype)
    first, count = task.block(task.parameters[1], "planes")
    lanes, columns = task.lanes, task.word(f"size_{_OUTER_LOOPS + 1}")
    with task.loop(first + count, first) as plane:
        sizes = [f"size_{dim}" for dim in range(1, _OUTER_LOOPS)]
        *outer, block, last = task.position(plane, *sizes[:-1], "rows_blocks", sizes[-1])
        outer.append(last)
        top, rows = task.block(block, "rows")

        def at(name: str, row: Term, column: Term) -> Term:
            return task.pointer(name, *outer, row, column)

        if way == "squares":
            with (
                task.loop(columns, step=lanes) as column,
                task.loop(top + rows, top, lanes) as row,
            ):
                row, column = (
                    row.at_most(task.word("rows") - lanes),
                    column.at_most(columns - lanes),
                )
                square = [at("source", row, column + n).load(task.vector) for n in range(lanes)]
                for n, line in enumerate(_transposed(square, task.itemsize)):
                    at("target", row + n, column).store(line)
        else:
            step = 1 if way == "scalars" else lanes
            with task.loop(top + rows, top) as row, task.loop(columns, step=step) as column:
                column = column.at_most(columns - step)
                value = at("source", row, column).load(
                    task.vector if way == "vectors" else task.element
                )
                at("target", row, column).store(value.splat(lanes) if way == "splats" else value)
    return task.compile()


def _transposed(square: list[Term], itemsize: int) -> list[Term]:
    """Interleave within 16 bytes, which every CPU does quickly, then swap ever larger blocks."""
    lanes, near = len(square), 16 // itemsize
    for _ in range(near.bit_length() - 1):
        mixed = []
        for base in range(0, lanes, near):
            for row in range(base, base + near // 2):
                for half in (0, near // 2):
                    picks = [
                        n - n % near + half + n % near // 2 + n % 2 * lanes for n in range(lanes)
                    ]
                    mixed.append(square[row].shuffle(square[row + near // 2], picks))
        square = mixed
    while near < lanes:
        for row in range(lanes):
            if not row & near:
                upper, lower = square[row], square[row + near]
                picks = [n + lanes - near if n & near else n for n in range(lanes)]
                square[row] = upper.shuffle(lower, picks)
                square[row + near] = upper.shuffle(lower, [pick + near for pick in picks])
        near *= 2
    return square
