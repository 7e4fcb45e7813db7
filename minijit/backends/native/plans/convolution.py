"""Plans for convolutions of any rank, each by the way that does least work."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from minijit.backends.native.loops.form.expressions import Expr
from minijit.backends.native.plans import copying, direct, gemm, windows
from minijit.backends.native.plans.epilogue import Pending, settled
from minijit.backends.native.plans.images import BY_PIXEL, STILL, Images
from minijit.backends.native.plans.padding import unpadded
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.products import multiply
from minijit.backends.native.plans.transposed import by_phases
from minijit.backends.native.plans.views import Ints, View, require
from minijit.operators.library.nn.convolution import transposed_sizes, window_of
from minijit.operators.library.nn.windows import slides

_MOST_PHASES = 1 << 14
_WORK_PER_ROW, _WORK_PER_SUM = 400, 6  # of `gemm`, besides multiplying
_MOST_DIRECT_BYTES = 512 << 10  # of one group's weights: `gemm` fetches more of them better


def general(
    plan: Plan, input: View | Pending, weight: View, bias: View | None, *options: Any
) -> Pending:
    """`aten::convolution`, which traces hold."""
    stride, padding, dilation, transposed, extra, groups = options[:6]
    if transposed:
        options = stride, padding, extra, groups, dilation
        return spread(weight.rank - 2, plan, settled(input), weight, bias, *options)
    return convolve(None, plan, input, weight, bias, stride, padding, dilation, groups)


def convolve(
    rank: int | None,
    plan: Plan,
    input: View | Pending,
    weight: View,
    bias: View | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
) -> Pending:
    require(weight.rank - 2 in ((rank,) if rank else (1, 2, 3)) and weight.dtype == plan.dtype)
    images = Images(plan, *unpadded(input, window_of(weight, stride, padding, dilation)))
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
    if groups == outputs == images.channels:
        way = windows.along_lines if windows.prefers_lines(images) else direct.along_channels
        return way(images, result, "weigh", weight)
    is_plain_product = groups == 1 and set(images.window) == {STILL}
    planes = images.view.try_reshaped(images.batch, images.channels, math.prod(images.sizes))
    if is_plain_product and planes and planes.runs_along(2) and planes.shape[2] > 4 * plan.lanes:
        matrix = weight.reshaped(outputs, images.channels)  # so the layout need not change
        return multiply(plan, matrix, planes, result)
    by_product = _product_cost(images, weight, groups)
    by_tiles = direct.cost(images, groups, outputs)
    if weight.size // groups * plan.dtype.itemsize > _MOST_DIRECT_BYTES:
        by_tiles *= 1.25
    if windows.cost(images, weight.size) <= min(by_product, by_tiles):
        return windows.along_lines(images, result, "weigh", weight)
    if by_tiles < by_product:
        return direct.along_channels(images, result, "mix", weight, groups)
    return _as_product(images, result, weight, groups)


def _product_cost(images: Images, weight: View, groups: int) -> int:
    pixels, outputs = images.batch * math.prod(images.counts), weight.shape[0]
    work = groups * gemm.cost(images.plan, pixels, weight.size // outputs, outputs // groups)
    work += pixels * (groups * _WORK_PER_ROW + outputs * _WORK_PER_SUM)
    is_padded = any(each.before or each.after for each in images.window)
    return work + is_padded * images.view.size * 2 * copying.WORK_PER_ELEMENT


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
        left, right = left.permuted(0, 1, *range(3, 9), 2), right.permuted(0, 1, 4, 5, 6, 3, 2)
    else:
        left, right = left.permuted(0, 1, 3, 4, 5, 2, 6, 7, 8), right.permuted(0, 1, 3, 4, 5, 6, 2)
    view, output = images.output(result, channels_last=True)
    output, pixels = output.permuted(*BY_PIXEL), math.prod(images.counts)
    if images.counts[0] == 1 and output.can_reshape(batch * pixels, outputs):
        batch, pixels = 1, batch * pixels
        left = left.permuted(2, 1, 0, *range(3, 9))  # the images take the place of z
    output = output.reshaped(plan, batch, pixels, groups, outputs // groups)
    gemm.multiply(plan, left, 4, gemm.packed(plan, right), output.permuted(0, 2, 1, 3))
    return view


def spread(
    rank: int, plan: Plan, input: View, weight: View, bias: View | None, *options: Any
) -> Pending:
    """A transposed convolution."""
    stride, padding, extra, groups, dilation = options
    require(weight.rank == rank + 2 and weight.dtype == plan.dtype)
    images = Images(plan, input, [STILL] * rank)
    window = slides(weight.shape[2:], stride, padding, dilation)
    images.counts = [1, 1, *transposed_sizes(input.shape, window, extra)][-3:]
    # A lone pixel has no stride. With a long one, each phase has at most the one tap that counts.
    images.window = [
        each._replace(stride=max(each.extent, each.before + count)) if size == 1 else each
        for each, size, count in zip([STILL, STILL, *window][-3:], images.sizes, images.counts)
    ]
    require(math.prod(map(min, images.counts, (s.stride for s in images.window))) <= _MOST_PHASES)
    images.looks_channels_last |= weight.looks_channels_last
    require(groups > 0 and images.channels == weight.shape[0] and images.channels % groups == 0)
    kernel, outputs = (each.kernel for each in images.window), weight.shape[1]
    weight = weight.reshaped(groups, images.channels // groups, outputs, *kernel)
    result = images.pending(groups * outputs, partial(by_phases, images, weight))
    return _with_bias(result, bias, rank)
