"""Plans for pooling by windows of a fixed size."""

from __future__ import annotations

import math

import numpy as np

from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import direct, windows
from minijit.backends.native.plans.epilogue import Pending
from minijit.backends.native.plans.images import Images
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.views import Ints, View, require
from minijit.operators.library.nn.common import per_dim
from minijit.operators.library.nn.windows import Slide, slides


def _pool(images: Images, combine: str) -> Pending:
    way = windows.along_lines if windows.prefers_lines(images) else direct.along_channels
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
        divisor = divisor or math.prod(int(each[0]) for each in lengths)
        return _pool(images, "sum").then(Expr.__truediv__, divisor)
    table = np.asarray(math.prod(np.ix_(*lengths[-rank:])), plan.dtype)
    return _pool(images, "sum").then(Expr.__truediv__, View.of(table))
