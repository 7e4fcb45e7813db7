"""Schedules the kernel `windows`, for images whose channels are too few to fill a vector."""

from __future__ import annotations

import math

from minijit.backends.native.kernels.direct import neutral
from minijit.backends.native.kernels.windows import AT_ONCE, tile_shape, windows
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import Pending
from minijit.backends.native.plans.images import Images
from minijit.backends.native.plans.plan import cut
from minijit.backends.native.plans.views import View

MOST_STRIDE = 4  # along a line
_WORK_PER_TAP = 4
_BLOCK_ELEMENTS = 4096


def cost(images: Images, terms: int) -> float:
    """The work for so many terms at each pixel."""
    if images.window[2].stride > MOST_STRIDE:
        return math.inf
    *lines, width = images.counts
    pixels = images.batch * math.prod(lines) * (width + images.plan.lanes)
    turning = images.has_channels_last * images.view.size * 2 * copying.WORK_PER_ELEMENT
    return pixels * terms * _WORK_PER_TAP + turning


def prefers_lines(images: Images) -> bool:
    """Whether to fill vectors with the pixels of a line, where each channel stands alone."""
    lanes = images.plan.lanes
    is_wide = not images.has_channels_last and images.counts[2] >= 3 * lanes
    is_shallow = images.channels <= lanes // (4 if images.has_channels_last else 2)
    return images.window[2].stride <= MOST_STRIDE and (is_wide or is_shallow)


def along_lines(images: Images, result: Pending, combine: str, weight: View | None = None) -> View:
    """Add the step. `weight` is (outputs, inputs of a group, z, y, x)."""
    plan, stride = images.plan, images.window[2].stride
    outputs, inputs = weight.shape[:2] if weight else (images.channels, 1)
    covered = images.windows(images.padded(neutral(combine), False, AT_ONCE * plan.lanes * stride))
    batch, channel, z, y, _, *taps = covered.strides
    source = covered.strided((images.batch, images.channels // inputs), (batch, channel * inputs))
    table = gemm.offsets((inputs, *covered.shape[5:]), (channel, *taps))
    lines, columns = gemm.offsets(covered.shape[2:4], (z, y)), images.counts[2]
    view, output = images.output(result, channels_last=False)
    is_tall = lines.size >= AT_ONCE and columns < 4 * AT_ONCE * plan.lanes
    tile = tile_shape(is_tall, plan.lanes)
    by_columns = cut(columns, 1, tile[1], _BLOCK_ELEMENTS // tile[0])
    output.reshaped(plan, images.batch, outputs, lines.size, columns).run(
        plan,
        windows(plan.dtype, combine, stride, is_tall),
        view.size * (table.size * _WORK_PER_TAP + copying.WORK_PER_ELEMENT),
        cut(lines.size, 1, tile[0], _BLOCK_ELEMENTS // by_columns.size),
        by_columns,
        source=source,
        weight=weight and copying.reshaped(plan, weight, outputs, table.size),
        lines=lines,
        offsets=table,
        taps=table.size,
        sharing=outputs // source.shape[1],
    )
    return view
