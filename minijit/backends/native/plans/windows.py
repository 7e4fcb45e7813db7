"""What convolution and pooling share: a window slides over a batch of images.

Between the steps of a plan an image's channels lie side by side, which suits vectors. The program
sees the layout that PyTorch would give. The kernel `windows` fills its vectors either with those
channels or with the pixels of a line.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from minijit.backends.native.kernels.windows import AT_ONCE, neutral, tile_height, windows
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import Epilogue, Heavy, Output, Pending, pending
from minijit.backends.native.plans.plan import Plan, cut
from minijit.backends.native.plans.views import CHANNELS_LAST, View, require
from minijit.operators.library.nn.windows import Slide

MOST_STRIDE = 4  # along a line, when its pixels fill the vectors
WORK_PER_TAP = 4
_BLOCK_ELEMENTS = 4096
STILL = Slide(kernel=1, stride=1, dilation=1, before=0, after=0)


class Images:
    """An input of one or two dimensions, with or without a batch, as (batch, channel, y, x)."""

    def __init__(
        self, plan: Plan, input: View, window: Sequence[Slide], ceil_mode: bool = False
    ) -> None:
        rank = len(window)
        require(rank in (1, 2) and input.rank - rank in (1, 2) and input.dtype == plan.dtype)
        self.plan, self.input, self.rank = plan, input, rank
        self.window = [STILL, *window][-2:]
        self.batch, self.channels = (1, *input.shape[:-rank])[-2:]
        self.sizes = (1, *input.shape[-rank:])[-2:]
        self.view = input.reshaped(self.batch, self.channels, *self.sizes)
        self.counts = [
            each.positions(size, ceil_mode) for each, size in zip(self.window, self.sizes)
        ]
        self.looks_channels_last = rank == 2 and input.looks_channels_last

    @property
    def has_channels_last(self) -> bool:
        return self.channels > 1 and self.view.runs_along(1)

    def padded(self, number: float, channels_last: bool, slack: int | None = 0) -> View:
        """The images, padded to all that the windows cover. A `slack` of None allows any layout."""
        widths = [
            (each.before, max(each.spanned(count) - each.before - size, 0))
            for each, count, size in zip(self.window, self.counts, self.sizes)
        ]
        fits = slack is None or (not slack and self.view.runs_along(1 if channels_last else 3))
        if fits and not any(map(any, widths)):
            return self.view
        order = CHANNELS_LAST if channels_last else None
        return copying.padded(self.plan, self.view, widths, number, order, slack or 0)

    def windows(self, padded: View) -> View:
        """Every window, as a view of shape (batch, channel, y, x, window y, window x)."""
        steps = list(zip(self.window, padded.strides[2:]))
        return padded.strided(
            [*padded.shape[:2], *self.counts, *(each.kernel for each in self.window)],
            [
                *padded.strides[:2],
                *(each.stride * step for each, step in steps),
                *(each.dilation * step for each, step in steps),
            ],
        )

    def shape(self, channels: int) -> tuple[int, ...]:
        """The shape of the result, as the program sees it."""
        whole = self.batch, channels, *self.counts
        return *whole[2 + self.rank - self.input.rank : 2], *whole[-self.rank :]

    def pending(self, channels: int, heavy: Heavy) -> Pending:
        order = image_order(self.input.rank, self.looks_channels_last)
        return pending(self.plan, self.shape(channels), order, heavy)

    def result(self, channels: int, epilogue: Epilogue, channels_last: bool) -> tuple[View, Output]:
        """Allocate the result. Gives it in the program's shape, and as (batch, channel, y, x)."""
        whole = self.batch, channels, *self.counts
        buffer = self.plan.temporary(
            whole, CHANNELS_LAST if channels_last else None, dtype=epilogue.value.dtype
        )
        result = buffer.reshaped(*self.shape(channels))
        output = epilogue.output(result).map(lambda view: view.reshaped(*whole))
        return result, output


def image_order(rank: int, is_channels_last: bool) -> tuple[int, ...]:
    """The order of the dimensions of images, or of one image without a batch."""
    if not is_channels_last:
        return tuple(range(rank))
    return CHANNELS_LAST if rank == 4 else (1, 2, 0)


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
    _slide(plan, combine, source, table, weight, output.permuted(*CHANNELS_LAST), 0)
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
    _, inner, rows, columns = shape = output.result.shape
    output = output.reshaped(plan, *shape)
    is_tall = not stride or (rows >= AT_ONCE and columns < 4 * AT_ONCE * plan.lanes)
    work = math.prod(shape) * (table.size * WORK_PER_TAP + copying.WORK_PER_ELEMENT)
    tile = (tile_height(stride), plan.lanes) if is_tall else (1, AT_ONCE * plan.lanes)
    by_columns = cut(columns, 1, tile[1], _BLOCK_ELEMENTS // tile[0])
    by_rows = cut(rows, 1, tile[0], _BLOCK_ELEMENTS // by_columns.size)
    output.run(
        plan,
        windows(plan.dtype, combine, stride, is_tall),
        work,
        by_rows,
        by_columns,
        source=source,
        weight=weight,
        offsets=table,
        taps=table.size,
        sharing=inner // source.shape[1],
    )
