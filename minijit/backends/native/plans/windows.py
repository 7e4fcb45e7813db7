"""Plans for pooling, and what convolutions share with it: a window slides over images.

Between the steps of a plan an image's channels lie side by side, which suits vectors. The program
sees the layout that PyTorch would give. The kernel `windows` fills its vectors either with those
channels or with the pixels of a line.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from minijit.backends.native.kernels.windows import AT_ONCE, neutral, tile_shape, windows
from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import Heavy, Output, Pending, pending
from minijit.backends.native.plans.plan import Plan, cut
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, require
from minijit.operators.library.nn.common import per_dim
from minijit.operators.library.nn.windows import Slide, slides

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
        shape = *padded.shape[:2], *self.counts, *(each.kernel for each in self.window)
        between = [each.stride * step for each, step in steps]
        within = [each.dilation * step for each, step in steps]
        return padded.strided(shape, [*padded.strides[:2], *between, *within])

    def pending(self, channels: int, heavy: Heavy) -> Pending:
        """The result, in the shape and layout that the program sees."""
        shape = *self.input.shape[: -self.rank - 1], channels, *self.counts[-self.rank :]
        return pending(self.plan, shape, image_order(len(shape), self.looks_channels_last), heavy)

    def output(self, result: Pending, channels_last: bool) -> tuple[View, Output]:
        """Allocate the result. Gives it in the program's shape, and as (batch, channel, y, x)."""
        order, channel = list(range(self.input.rank)), -self.rank - 1
        if channels_last:
            order.append(order.pop(channel))
        output, whole = result.output(order), (self.batch, result.shape[channel], *self.counts)
        return output.result, output.map(lambda view: view.reshaped(*whole))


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


def along_lines(images: Images, result: Pending, combine: str, weight: View | None = None) -> View:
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
    return _slide(images, result, combine, source, table, weight, stride)


def along_channels(
    images: Images, result: Pending, combine: str, weight: View | None = None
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
    return _slide(images, result, combine, source, table, weight, 0)


def _slide(
    images: Images,
    result: Pending,
    combine: str,
    source: View,
    table: View,
    weight: View | None,
    stride: int,
) -> View:
    """Add the step. `stride` is that along a line, or 0 if the columns are channels."""
    plan, (view, output) = images.plan, images.output(result, channels_last=not stride)
    output = output if stride else output.permuted(*CHANNELS_LAST)
    _, inner, rows, columns = shape = output.result.shape
    output = output.reshaped(plan, *shape)
    is_tall = not stride or (rows >= AT_ONCE and columns < 4 * AT_ONCE * plan.lanes)
    work = math.prod(shape) * (table.size * WORK_PER_TAP + copying.WORK_PER_ELEMENT)
    tile = tile_shape(stride, is_tall, plan.lanes)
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
    return view


def _pool(images: Images, combine: str) -> Pending:
    way = along_lines if prefers_lines(images) else along_channels
    return images.pending(images.channels, lambda result: way(images, result, combine))


def _pool_window(
    rank: int, kernel: Ints, stride: Ints, padding: Ints, dilation: Ints
) -> list[Slide]:
    kernel = per_dim(kernel, rank, "kernel_size")
    window = slides(kernel, stride or kernel, padding, dilation)
    require(all(each.before <= each.kernel // 2 for each in window))
    return window


def max_pool(
    rank: int,
    plan: Plan,
    input: View,
    kernel: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
) -> Pending:
    window = _pool_window(rank, kernel, stride, padding, dilation)
    return _pool(Images(plan, input, window, ceil_mode), "max")


def avg_pool(
    rank: int,
    plan: Plan,
    input: View,
    kernel: Ints,
    stride: Ints,
    padding: Ints,
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None = None,
) -> Pending:
    require(divisor != 0)
    images = Images(plan, input, _pool_window(rank, kernel, stride, padding, [1]), ceil_mode)
    # With `ceil_mode` one window may be far larger than the image, to average all of it.
    images.window = [
        each._replace(kernel=min(each.kernel, size + 2 * each.before))
        for each, size in zip(images.window, images.sizes)
    ]
    lengths = []
    for slide, count, size in zip(images.window, images.counts, images.sizes):
        starts = np.arange(count) * slide.stride - slide.before
        margin = slide.before if counts_padding else 0
        ends = np.minimum(starts + slide.kernel, size + margin)
        lengths.append(ends - np.maximum(starts, -margin))
    if divisor or all(np.ptp(each) == 0 for each in lengths):
        return _pool(images, "sum").then(
            Expr.__truediv__, divisor or int(lengths[0][0] * lengths[1][0])
        )
    table = np.outer(*lengths).astype(plan.dtype).reshape(images.counts[-rank:])
    return _pool(images, "sum").then(Expr.__truediv__, View.of(table))
