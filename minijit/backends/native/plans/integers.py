"""Plans for the integer products of quantised layers.

Steps become unsigned bytes as they enter a product, in the epilogue of the step before if they can.
Four bytes that are neighbours in depth make one *word*, which is laid out, padded and packed as a
float32 would be. `gemm` sums words' products in int32, and its epilogue takes off the zero point:

    sum(steps * weights) = sum(levels * weights) - zero_point * sum(weights)
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minijit.backends.native.kernels import integers as kernels
from minijit.backends.native.loops.form.expressions import Expr, apply, parameter, replace
from minijit.backends.native.plans import convolution as floats
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import Output, Pending, combine, pending, start
from minijit.backends.native.plans.images import BY_PIXEL, Images
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import View, blocks, require
from minijit.dtypes import FLOAT32, INT8, INT32, UINT8
from minijit.operators.library.nn.convolution import window_of

_WORD = 4
_MOST_DEPTH = 2**31 // (255 * 128)  # beyond which a sum could overflow
_LEAST_OUTPUTS = 8  # of a group of a convolution. With fewer, the float kernels are quicker


def dynamic_scheme(plan: Plan, source: View, reduce_range: bool) -> tuple[View, ...]:
    from minijit.operators.library.quantised.tensors import SMALLEST_SCALE

    require(source.dtype == plan.dtype == FLOAT32)
    flat = copying.reshaped(plan, source.permuted(*source.memory_order), source.size)
    flat = flat if flat.runs_along(0) else copying.copied(plan, flat)
    work = flat.size * copying.WORK_PER_ELEMENT
    elements = cut(flat.size, wanted_tasks(work), 4 * plan.lanes)
    extremes = plan.temporary((elements.number, 2))
    plan.run(
        kernels.extremes(), elements.number, work, source=flat, elements=elements, target=extremes
    )
    results = {name: plan.temporary(()) for name in ("scale", "inverse", "zero_point")}
    plan.run(
        kernels.dynamic_scheme(SMALLEST_SCALE),
        1,
        0,
        extremes=extremes,
        rows=elements.number,
        last=127 if reduce_range else 255,
        declines=plan.declines,
        **results,
    )
    return tuple(results.values())


def _levels(plan: Plan, steps: View | Pending, zero_point: View) -> View:
    require(steps.dtype == zero_point.dtype == plan.dtype == FLOAT32 and not zero_point.rank)

    def convert(plan: Plan) -> View:
        return combine(
            plan, UINT8, lambda x, zero: (x + zero).to(UINT8), steps, zero_point
        ).settle()

    if isinstance(steps, Pending):
        return convert(plan)
    return plan.prepare(steps, (zero_point.buffer, zero_point.offset), convert)


def _words(plan: Plan, source: View) -> View:
    """See the last dimension's bytes as words. If they do not make whole ones, zeros are added."""
    *lead, depth = source.shape
    shape = *lead, blocks(depth, _WORD)
    if depth % _WORD == 0 and source.runs_along(-1):
        return source.strided(shape, (*source.strides[:-1], _WORD))._replace(dtype=FLOAT32)
    words = plan.temporary(shape)
    if depth % _WORD:
        copying.fill(plan, words, 0)
    target = words.strided(source.shape, (*words.strides[:-1], 1))._replace(dtype=source.dtype)
    copying.copy(plan, source, target)
    return words


def _multiply(
    plan: Plan, left: View, depth_rank: int, weight: View, zero_point: View, output: Output
) -> None:
    """Add a product of words, as `gemm.multiply` does. `weight` is (group, output, depth...)."""
    (groups, outputs), depth = weight.shape[:2], math.prod(left.shape[-depth_rank:])
    require(weight.dtype == INT8 and depth * _WORD <= _MOST_DEPTH)

    def pack(plan: Plan) -> View:
        words = _words(plan, weight)
        words = words.permuted(0, *range(2, words.rank), 1)
        return gemm.pack(plan, words.reshaped(1, *words.shape))

    def total(plan: Plan) -> View:
        ones = View.of(np.ones(_WORD, UINT8).view(FLOAT32)).expanded((1, groups, 1, depth))
        totals = plan.temporary((1, groups, 1, outputs), dtype=INT32)
        gemm.multiply(plan, ones, 1, right, Output(parameter(0, INT32), [totals]), INT32)
        return totals

    right = plan.prepare(weight, "words", pack)
    views = [*output.views, plan.prepare(right, "totals", total), zero_point]
    offset = parameter(len(views) - 2, INT32) * parameter(len(views) - 1, FLOAT32).to(INT32)
    sums = (parameter(0, INT32) - offset).to(FLOAT32)
    (value,) = replace([output.value], {parameter(0, FLOAT32): sums})
    output = Output(value, [each.expanded(output.result.shape) for each in views])
    gemm.multiply(plan, left, depth_rank, right, output, INT32)


def linear(plan: Plan, steps: View | Pending, weight: View, zero_point: View) -> Pending:
    require(weight.rank == 2 and steps.shape[-1:] == weight.shape[1:])
    words = _words(plan, _levels(plan, steps, zero_point))
    rows, shape = math.prod(steps.shape[:-1]), (*steps.shape[:-1], weight.shape[0])
    left = copying.reshaped(plan, words, 1, 1, rows, words.shape[-1])

    def multiply(result: Pending) -> View:
        output = result.output()
        matrix = output.reshaped(plan, 1, 1, rows, shape[-1])
        _multiply(plan, left, 1, weight.reshaped(1, *weight.shape), zero_point, matrix)
        return output.result

    return pending(plan, shape, range(len(shape)), multiply)


class Scaled(NamedTuple):
    """The weights of a dynamically quantised linear layer."""

    levels: View
    scales: View
    reduce_range: bool


def dynamic_linear(plan: Plan, input: View, weight: Scaled, bias: View | None) -> Pending:
    """A whole layer, for planners that repeat one. The graph holds these steps for any other."""
    scale, inverse, zero_point = dynamic_scheme(plan, input, weight.reduce_range)

    def steps(x: Expr, inverse: Expr, zero: Expr) -> Expr:
        return (
            apply("minimum", apply("maximum", apply("roundeven", x * inverse) + zero, 0), 255)
            - zero
        )

    sums = linear(
        plan, start(plan, input).then(steps, inverse, zero_point), weight.levels, zero_point
    )
    result = sums.then(lambda x, ours, theirs: x * ours * theirs, weight.scales, scale)
    return result if bias is None else result.then(Expr.__add__, bias)


def convolution(
    plan: Plan, steps: View | Pending, weight: View, zero_point: View, *geometry: Any
) -> Pending:
    stride, padding, dilation, transposed, _, groups = geometry
    require(len(steps.shape) == weight.rank > 2 and groups > 0)
    outputs, inputs = weight.shape[:2]
    if transposed or (groups > 1 and (inputs % _WORD or outputs // groups < _LEAST_OUTPUTS)):
        widened = plan.prepare(
            weight,
            "floats",
            lambda plan: combine(plan, FLOAT32, lambda x: x.to(FLOAT32), weight).settle(),
        )
        result = floats.general(plan, steps, widened, None, *geometry)
    else:
        require(outputs % groups == 0 and inputs * groups == steps.shape[1])
        window = window_of(weight, stride, padding, dilation)
        result = _by_words(
            plan, _levels(plan, steps, zero_point), weight, zero_point, window, groups
        )
    return result._replace(order=(0, *range(2, weight.rank), 1))


def _by_words(
    plan: Plan, levels: View, weight: View, zero_point: View, window: Sequence[Any], groups: int
) -> Pending:
    """Each pixel is a row, and the words of its window, read where they lie, are the depth."""
    rank, (outputs, inputs) = len(window), weight.shape[:2]
    words = _words(plan, levels.permuted(0, *range(2, rank + 2), 1))
    images = Images(plan, words.permuted(0, -1, *range(1, rank + 1)), window)
    blank = combine(plan, UINT8, lambda zero: zero.to(UINT8), zero_point.expanded((_WORD,)))
    source = images.padded(_words(plan, blank.settle()).reshaped(), channels_last=True)
    kernel, batch, pixels = [each.kernel for each in images.window], images.batch, images.counts
    left = images.windows(source).reshaped(batch, groups, blocks(inputs, _WORD), *pixels, *kernel)
    left = left.permuted(0, 1, *range(3, 9), 2)
    taps = weight.reshaped(groups, outputs // groups, inputs, *kernel).permuted(0, 1, 3, 4, 5, 2)

    def multiply(result: Pending) -> View:
        view, output = images.output(result, channels_last=True)
        output, rows, own = output.permuted(*BY_PIXEL), (batch, math.prod(pixels)), left
        if pixels[0] == 1 and output.can_reshape(math.prod(rows), outputs):
            rows, own = (1, math.prod(rows)), left.permuted(2, 1, 0, *range(3, 9))  # images as z
        output = output.reshaped(plan, *rows, groups, outputs // groups).permuted(0, 2, 1, 3)
        _multiply(plan, own, 4, taps, zero_point, output)
        return view

    return images.pending(outputs, multiply)
