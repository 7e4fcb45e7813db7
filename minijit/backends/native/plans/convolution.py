"""Plans for convolutions in one and two dimensions, each by the way that does least work."""

from __future__ import annotations

import itertools
import math
from functools import partial
from typing import Any

from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import copying, gemm, windows
from minijit.backends.native.plans.epilogue import Pending, start
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.products import matmul, multiply
from minijit.backends.native.plans.views import CHANNELS_LAST, Ints, View, require
from minijit.backends.native.plans.windows import STILL, Images, image_order
from minijit.operators.library.nn.convolution import transposed_sizes, window_of
from minijit.operators.library.nn.windows import slides


def convolve(
    rank: int | None,
    plan: Plan,
    input: View,
    weight: View,
    bias: View | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
) -> Pending:
    require(weight.rank - 2 in ((rank,) if rank else (1, 2)) and weight.dtype == plan.dtype)
    images = Images(plan, input, window_of(weight, stride, padding, dilation))
    images.looks_channels_last |= weight.looks_channels_last
    outputs, inputs = weight.shape[:2]
    require(groups > 0 and outputs % groups == 0 and inputs * groups == images.channels)
    weight = weight.reshaped(outputs, inputs, *(each.kernel for each in images.window))
    result = images.pending(outputs, partial(_choose, images, weight, groups))
    return _with_bias(result, bias, images.rank)


def _with_bias(result: Pending, bias: View | None, rank: int) -> Pending:
    if bias is None:
        return result
    require(bias.shape == (result.shape[-rank - 1],) and bias.dtype == result.dtype)
    return result.then(Expr.__add__, bias.reshaped(*bias.shape, *[1] * rank))


def _choose(images: Images, weight: View, groups: int, result: Pending) -> View:
    plan, outputs = images.plan, weight.shape[0]
    if groups == outputs == images.channels and not windows.prefers_lines(images):
        return windows.along_channels(images, result, "weigh", weight)
    is_plain_product = groups == 1 and set(images.window) == {STILL}
    planes = images.view.try_reshaped(images.batch, images.channels, math.prod(images.sizes))
    if is_plain_product and planes and planes.runs_along(2) and planes.shape[2] > 4 * plan.lanes:
        matrix = weight.reshaped(outputs, images.channels)  # so the layout need not change
        return multiply(plan, matrix, planes, result)
    pixels, depth = images.batch * math.prod(images.counts), weight.size // outputs
    direct = groups * gemm.cost(plan, pixels, depth, outputs // groups)
    if images.window[1].stride <= windows.MOST_STRIDE:
        lines = images.batch * images.counts[0] * (images.counts[1] + plan.lanes)
        if lines * weight.size * windows.WORK_PER_TAP <= direct:
            return windows.along_lines(images, result, "weigh", weight)
    return _as_product(images, result, weight, groups)


def general(plan: Plan, input: View, weight: View, bias: View | None, *options: Any) -> Pending:
    """`aten::convolution`, which traces hold."""
    stride, padding, dilation, transposed, extra, groups = options[:6]
    if transposed:
        options = stride, padding, extra, groups, dilation
        return spread(weight.rank - 2, plan, input, weight, bias, *options)
    return convolve(None, plan, input, weight, bias, stride, padding, dilation, groups)


def spread(
    rank: int, plan: Plan, input: View, weight: View, bias: View | None, *options: Any
) -> Pending:
    """A transposed convolution: a product gives each pixel's window, and the windows are added."""
    stride, padding, extra, groups, dilation = options
    require(rank in (1, 2) and weight.rank == rank + 2 and groups == 1)
    window = slides(weight.shape[2:], stride, padding, dilation)
    sizes = transposed_sizes(input.shape, window, extra)
    pixels = Images(plan, input, [STILL] * rank)
    (batch, inputs, *counts), (down, across) = pixels.view.shape, [STILL, *window][-2:]
    require(inputs == weight.shape[0] and weight.dtype == plan.dtype)
    outputs, sizes = weight.shape[1], [1, *sizes][-2:]
    taps = weight.reshaped(inputs, outputs, down.kernel, across.kernel).permuted(0, 2, 3, 1)
    matrix = plan.prepare(taps, "matrix", lambda plan: copying.copied(plan, taps))
    left = pixels.view.permuted(*CHANNELS_LAST)
    pieces = matmul(plan, left, matrix.reshaped(inputs, matrix.size // inputs)).settle()
    pieces = pieces.reshaped(batch, *counts, down.kernel, across.kernel, outputs)
    room = [max(s.spanned(n), s.before + m) for s, n, m in zip((down, across), counts, sizes)]
    sums = plan.temporary((batch, *room, outputs))
    copying.fill(plan, sums, 0)
    image, row, column, channel = sums.strides
    at_once = across.stride if across.dilation == 1 else 1  # so many taps never meet
    for y, x in itertools.product(range(down.kernel), range(0, across.kernel, at_once)):
        piece = pieces.narrowed(3, y, 1).narrowed(4, x, min(at_once, across.kernel - x))
        strides = image, row * down.stride, column * across.stride, 0, column, channel
        target = sums.strided(
            piece.shape, strides, y * down.dilation * row + x * across.dilation * column
        )
        start(plan, piece).then(Expr.__add__, target).settle(into=target)
    kept = sums.narrowed(1, down.before, sizes[0]).narrowed(2, across.before, sizes[1])
    kept = kept.permuted(0, 3, 1, 2).reshaped(*input.shape[: -rank - 1], outputs, *sizes[-rank:])
    order = image_order(input.rank, input.looks_channels_last or weight.looks_channels_last)
    return _with_bias(start(plan, kept.seen_in(order)), bias, rank)


def _as_product(images: Images, result: Pending, weight: View, groups: int) -> View:
    """Each pixel is a row, and its window, read where it lies, is the depth."""
    plan, batch = images.plan, images.batch
    outputs, inputs, *kernel = weight.shape
    # A window that crosses many planes would use only a few bytes of each line of the cache.
    is_deep = inputs >= 2 * plan.lanes and math.prod(images.sizes) > 2 * plan.lanes
    source = images.padded(0, is_deep or images.has_channels_last, 0 if is_deep else None)
    left = images.windows(source).reshaped(batch, groups, inputs, *images.counts, *kernel)
    right = weight.reshaped(1, groups, outputs // groups, inputs, *kernel)
    if source.runs_along(1):
        left, right = left.permuted(0, 1, 3, 4, 5, 6, 2), right.permuted(0, 1, 4, 5, 3, 2)
    else:
        left, right = left.permuted(0, 1, 3, 4, 2, 5, 6), right.permuted(0, 1, 3, 4, 5, 2)
    view, output = images.output(result, channels_last=True)
    output, pixels = output.permuted(*CHANNELS_LAST), math.prod(images.counts)
    if output.can_reshape(batch * pixels, outputs):
        batch, pixels = 1, batch * pixels
        left = left.permuted(1, 0, *range(2, 7))
        left = left.reshaped(1, *left.shape)
    output = output.reshaped(plan, batch, pixels, groups, outputs // groups)
    gemm.multiply(plan, left, 3, gemm.packed(plan, right), output.permuted(0, 2, 1, 3))
    return view
