"""Schedules the kernel `windows`, with channels or with the pixels of a line in its vectors."""

from __future__ import annotations

import math

from minijit.backends.native.kernels.windows import AT_ONCE, neutral, tile_height, windows
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import (
    Epilogue,
    Output,
)
from minijit.backends.native.plans.images import Images
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import CHANNELS_LAST, View

MOST_STRIDE = 4  # along a line, when its pixels fill the vectors
WORK_PER_TAP = 4
_BLOCK_ELEMENTS = 4096


def prefers_lines(images: Images) -> bool:
    """Whether to fill vectors with the pixels of a line, where each channel stands alone."""
    lanes = images.plan.lanes
    is_wide = not images.has_channels_last and images.counts[1] >= 3 * lanes
    return images.window[1].stride <= MOST_STRIDE and (is_wide or images.channels <= lanes // 2)


def along_lines(
    images: Images, epilogue: Epilogue, combine: str, weight: View | None = None
) -> View:
    """Slide with pixels in the vectors. `weight` is (outputs, inputs of a group, y, x)."""
    plan, stride = images.plan, images.window[1].stride
    outputs, inputs = weight.shape[:2] if weight else (images.channels, 1)
    slack = AT_ONCE * plan.lanes * stride
    covered = images.windows(images.padded(neutral(combine), False, slack))
    batch, channel, y, x, *taps = covered.strides
    shape = (images.batch, images.channels // inputs, *images.counts)
    source = covered.strided(shape, (batch, channel * inputs, y, x))
    table = gemm.offsets((inputs, *covered.shape[4:]), (channel, *taps))
    if weight:
        weight = copying.reshaped(plan, weight, outputs, table.size, 1)
        weight = weight.expanded((outputs, table.size, shape[-1]))
    result, output = images.result(outputs, epilogue, channels_last=False)
    _slide(plan, combine, source, table, weight, output, stride)
    return result


def along_channels(
    images: Images, epilogue: Epilogue, combine: str, weight: View | None = None
) -> View:
    """Slide with channels in the vectors. `weight` is depthwise: (channels, 1, y, x)."""
    plan, channels = images.plan, images.channels
    slack = -channels % plan.lanes
    covered = images.windows(images.padded(neutral(combine), True, slack))
    source = covered.strided(covered.shape[:4], covered.strides[:4]).permuted(*CHANNELS_LAST)
    table = gemm.offsets(covered.shape[4:], covered.strides[4:])
    if weight:
        turned = weight.permuted(1, 2, 3, 0)
        weight = plan.prepare(
            turned, "taps", lambda plan: copying.padded(plan, turned, [(0, slack)])
        )
        weight = weight.reshaped(1, table.size, channels + slack)
        weight = weight.expanded((images.counts[0], *weight.shape[1:]))
    result, output = images.result(channels, epilogue, channels_last=True)
    _slide(
        plan, combine, source, table, weight, output.map(lambda v: v.permuted(*CHANNELS_LAST)), 0
    )
    return result


def _slide(
    plan: Plan,
    combine: str,
    source: View,
    table: View,
    weight: View | None,
    output: Output,
    stride: int,
) -> None:
    """Add the step. `stride` is that along a line, or 0 if the columns are channels."""
    outer, inner, rows, columns = shape = output.result.shape
    output = output.reshaped(plan, *shape)
    is_tall = not stride or (rows >= AT_ONCE and columns < 4 * AT_ONCE * plan.lanes)
    work = math.prod(shape) * (table.size * WORK_PER_TAP + copying.WORK_PER_ELEMENT)
    tile = (tile_height(stride), plan.lanes) if is_tall else (1, AT_ONCE * plan.lanes)
    by_columns = cut(columns, 1, tile[1], _BLOCK_ELEMENTS // tile[0])
    by_rows = cut(rows, 1, tile[0], _BLOCK_ELEMENTS // by_columns.size)
    patches = cut(outer * inner * by_rows.number * by_columns.number, wanted_tasks(work))
    plan.run(
        windows(plan.dtype, combine, stride, is_tall),
        patches.number,
        work,
        source=source,
        weight=weight,
        patches=patches,
        rows=by_rows,
        columns=by_columns,
        scratch=plan.scratch(by_rows.size * by_columns.size),
        epilogue=output.record(plan),
        offsets=table,
        taps=table.size,
        inner=inner,
        sharing=inner // source.shape[1],
    )
