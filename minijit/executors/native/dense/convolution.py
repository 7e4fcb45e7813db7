"""Plans for convolutions in one and two dimensions: a choice among four ways."""

from __future__ import annotations

import math
from collections.abc import Sequence

from minijit.executors.native.dense import gemm, windows, winograd
from minijit.executors.native.dense.epilogue import Step, step
from minijit.executors.native.dense.images import Images, looks_channels_last
from minijit.executors.native.dense.plan import Plan
from minijit.executors.native.dense.views import CHANNELS_LAST, Ints, View, require
from minijit.operators.library.nn.windows import Slide, slides


def convolve(
    rank: int | None,
    plan: Plan,
    steps: Sequence[Step],
    input: View,
    weight: View,
    bias: View | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
) -> View:
    require(weight.rank - 2 in ((rank,) if rank else (1, 2)) and weight.dtype == plan.dtype)
    images = Images(plan, input, _window(weight.shape[2:], stride, padding, dilation))
    images.looks_channels_last |= input.rank == 4 and looks_channels_last(weight)
    outputs, inputs = weight.shape[:2]
    require(groups > 0 and outputs % groups == 0 and inputs * groups == images.channels)
    if bias is not None:
        require(bias.shape == (outputs,) and bias.dtype == plan.dtype)
        steps = [step("add", bias.reshaped(outputs, *[1] * images.rank)), *steps]
    weight = weight.reshaped(outputs, inputs, *(each.kernel for each in images.window))
    if groups == outputs == images.channels and not windows.prefers_lines(images):
        return windows.along_channels(images, steps, "weigh", weight)
    pixels, depth = images.batch * math.prod(images.counts), weight.size // outputs
    direct = groups * gemm.cost(plan, pixels, depth, outputs // groups)
    if images.window[1].stride <= windows.MOST_STRIDE:
        lines = images.batch * images.counts[0] * (images.counts[1] + plan.lanes)
        if lines * weight.size * windows.WORK_PER_TAP <= direct:
            return windows.along_lines(images, steps, "weigh", weight)
    plan.gain += direct + 200_000
    if groups == 1 and (tile := winograd.best_tile(images, weight, direct)):
        return winograd.convolve(images, steps, weight, tile)
    return _as_product(images, steps, weight, groups)


def general(
    plan: Plan,
    steps: Sequence[Step],
    input: View,
    weight: View,
    bias: View | None,
    *options: object,
) -> View:
    """`aten::convolution`, which traces hold."""
    stride, padding, dilation, transposed, _, groups = options[:6]
    require(not transposed)
    return convolve(None, plan, steps, input, weight, bias, stride, padding, dilation, groups)  # type: ignore[arg-type]


def _window(kernel: Ints, stride: Ints, padding: Ints | str, dilation: Ints) -> list[Slide]:
    if not isinstance(padding, str):
        return slides(kernel, stride, padding, dilation)
    window = slides(kernel, stride, [0], dilation)
    if padding == "valid":
        return window
    require(padding == "same" and max(stride) == 1)
    return [each._replace(before=(each.extent - 1) // 2, after=each.extent // 2) for each in window]


def _as_product(images: Images, steps: Sequence[Step], weight: View, groups: int) -> View:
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
    result, ending = images.result(outputs, steps, channels_last=True)
    ending, pixels = (
        ending.map(lambda view: view.permuted(*CHANNELS_LAST)),
        math.prod(images.counts),
    )
    if ending.try_reshaped(batch * pixels, outputs):
        batch, pixels = 1, batch * pixels
        left = left.permuted(1, 0, *range(2, 7))
        left = left.reshaped(1, *left.shape)
    ending = ending.reshaped(plan, batch, pixels, groups, outputs // groups)
    ending = ending.map(lambda view: view.permuted(0, 2, 1, 3))
    gemm.multiply(plan, left, 3, gemm.packed(plan, right), ending)
    return result
