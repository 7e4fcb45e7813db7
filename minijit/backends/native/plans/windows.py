"""The kernel for pooling, and for convolutions that mix few channels.

    result[outer, inner, row, column] = combination over taps of
        source[outer, inner // sharing, row, column][offsets[tap]]

The columns, which fill the vectors, are either the channels or the pixels of a line.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from minijit.backends.native.llvm.assembler import Term, vector
from minijit.backends.native.plans import copying, epilogue, gemm
from minijit.backends.native.plans.epilogue import Step
from minijit.backends.native.plans.images import Images
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Task
from minijit.backends.native.plans.views import CHANNELS_LAST, View, blocks, round_up
from minijit.dtypes import DType

MOST_STRIDE = 4  # along a line, when its pixels fill the vectors
WORK_PER_TAP = 4
_AT_ONCE = 4  # vectors in flight
_BLOCK_ELEMENTS = 4096


def prefers_lines(images: Images) -> bool:
    """Whether to fill vectors with the pixels of a line, where each channel stands alone."""
    lanes = images.plan.lanes
    is_wide = not images.has_channels_last and images.counts[1] >= 3 * lanes
    return images.window[1].stride <= MOST_STRIDE and (is_wide or images.channels <= lanes // 2)


def along_lines(
    images: Images, steps: Sequence[Step], combine: str, weight: View | None = None
) -> View:
    """`weight` is a convolution's: (outputs, inputs of a group, window y, window x)."""
    plan, stride = images.plan, images.window[1].stride
    outputs, inputs = weight.shape[:2] if weight else (images.channels, 1)
    slack = _AT_ONCE * plan.lanes * stride
    windows = images.windows(images.padded(_padding(combine), False, slack))
    batch, channel, y, x, *taps = windows.strides
    shape = (images.batch, images.channels // inputs, *images.counts)
    source = windows.strided(shape, (batch, channel * inputs, y, x))
    table = gemm.offsets((inputs, *windows.shape[4:]), (channel, *taps))
    if weight:
        weight = copying.reshaped(plan, weight, outputs, table.size, 1)
        weight = weight.expanded((outputs, table.size, shape[-1]))
    result, ending = images.result(outputs, steps, channels_last=False)
    _slide(plan, combine, source, table, weight, ending, stride)
    return result


def along_channels(
    images: Images, steps: Sequence[Step], combine: str, weight: View | None = None
) -> View:
    """`weight` is a depthwise convolution's: (channels, 1, window y, window x)."""
    plan, channels = images.plan, images.channels
    slack = -channels % plan.lanes
    windows = images.windows(images.padded(_padding(combine), True, slack))
    source = windows.strided(windows.shape[:4], windows.strides[:4]).permuted(*CHANNELS_LAST)
    table = gemm.offsets(windows.shape[4:], windows.strides[4:])
    if weight:
        turned = weight.permuted(1, 2, 3, 0)
        weight = plan.prepare(
            turned, "taps", lambda plan: copying.padded(plan, turned, [(0, slack)])
        )
        weight = weight.reshaped(1, table.size, channels + slack)
        weight = weight.expanded((images.counts[0], *weight.shape[1:]))
    result, ending = images.result(channels, steps, channels_last=True)
    _slide(
        plan, combine, source, table, weight, ending.map(lambda v: v.permuted(*CHANNELS_LAST)), 0
    )
    return result


def _padding(combine: str) -> float:
    return -math.inf if combine == "max" else 0


def _slide(
    plan: Plan,
    combine: str,
    source: View,
    table: View,
    weight: View | None,
    ending: epilogue.Ending,
    stride: int,
) -> None:
    """`stride` is that along a line, or 0 if the columns are channels."""
    outer, inner, rows, columns = shape = ending.result.shape
    ending = ending.reshaped(plan, *shape)
    is_tall = not stride or (rows >= _AT_ONCE and columns < 4 * _AT_ONCE * plan.lanes)
    work = math.prod(shape) * (table.size * WORK_PER_TAP + copying.WORK_PER_ELEMENT)
    tile = (_height(stride), plan.lanes) if is_tall else (1, _AT_ONCE * plan.lanes)
    block_columns = block_size(columns, 1, tile[1], _BLOCK_ELEMENTS // tile[0])
    block_rows = block_size(rows, 1, tile[0], _BLOCK_ELEMENTS // block_columns)
    count = outer * inner * blocks(rows, block_rows) * blocks(columns, block_columns)
    size = block_size(count, wanted_tasks(work))
    plan.run(
        _window_task(plan.dtype, combine, stride, is_tall),
        blocks(count, size),
        work,
        **strided_fields("source", source),
        **(strided_fields("weight", weight) if weight else {}),
        **block_fields("pieces", count, size),
        **block_fields("rows", rows, block_rows),
        **block_fields("columns", columns, block_columns),
        **plan.scratch(round_up(block_rows, tile[0]) * block_columns),
        ending=ending.record(plan),
        offsets=table,
        taps=table.size,
        inner=inner,
        sharing=inner // source.shape[1],
    )


def _height(stride: int) -> int:
    return _AT_ONCE if stride else 7  # which divides the sizes that images often have


@cache
def _window_task(dtype: DType, combine: str, stride: int, is_tall: bool) -> Compiled:
    task = Task(f"window_{combine}", dtype)
    lanes, element = task.lanes, task.element
    tile = [(0, n * lanes) for n in range(_AT_ONCE)]
    tile = [(n, 0) for n in range(_height(stride))] if is_tall else tile
    sums, pitch = task.pointer("scratch", task.parameters[2]), task.word("block_columns")
    first, count = task.block(task.parameters[1], "pieces")
    with task.loop(first + count, first) as piece:
        outer, inner, *place = task.position(piece, "inner", "rows_blocks", "columns_blocks")
        (top, rows), (left, columns) = task.block(place[0], "rows"), task.block(place[1], "columns")
        plane = inner // task.word("sharing")
        with (
            task.loop(rows, step=tile[-1][0] + 1) as row,
            task.loop(columns, step=tile[-1][1] + lanes) as column,
        ):
            starts = [
                task.pointer(
                    "source", outer, plane, top + (row + y).at_most(rows - 1), left + column + x
                )
                for y, x in tile
            ]
            totals = [task.variable(_padding(combine), task.vector) for _ in tile]
            with task.loop(task.word("taps")) as tap:
                offset = task.pointer("offsets").at(tap, "i64").load("i64")
                if combine == "weigh":
                    at = task.pointer("weight", inner, tap, left + column)
                    weight = at.load(element).splat(lanes) if stride else at.load(task.vector)
                for start, total in zip(starts, totals):
                    value = _every(start.at(offset), max(stride, 1), task)
                    if combine == "max":
                        total.value = value.differs(value).choose(
                            value, total.value.at_least(value)
                        )
                    elif combine == "sum":
                        total.value += value
                    else:
                        total.value = value.times_plus(weight, total.value)
            for (y, x), total in zip(tile, totals):
                sums.at((row + y) * pitch + column + x, element).store(total.value)
        epilogue.finish(task, sums, pitch * task.itemsize, outer, inner, top, rows, left, columns)
    return task.compile()


def _every(at: Term, stride: int, task: Task) -> Term:
    line = at.load(vector(task.element, task.lanes * stride))
    return line.shuffle(line, range(0, line.lanes, stride))
