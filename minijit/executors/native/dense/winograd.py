"""3x3 convolutions with fewer multiplications, by Winograd's minimal filtering.

The image is cut into tiles of 2x2 or 4x4 results. A tile's inputs and the weights are each turned
into the values of a polynomial at 4x4 or 6x6 points. There a convolution is one matrix product over
the channels for each point: 16 multiplications in place of 36, or 36 in place of 144. A last
transform turns the products back into results.

The transforms mix a tile's pixels, so an infinity or a NaN would spread too far. A plan that meets
one gives up, and numpy computes the group.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from minijit.dtypes import Array, DType
from minijit.executors.native.dense import copying, epilogue, gemm
from minijit.executors.native.dense.images import Images
from minijit.executors.native.dense.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.executors.native.dense.tasks import Compiled, Task
from minijit.executors.native.dense.views import CHANNELS_LAST, View, blocks, round_up
from minijit.executors.native.runtime.assembler import Term

# With infinity. These lose about half as many digits as 0, 1, -1, 2, -2.
_POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}
_TRANSFORM_WORK = 16  # for each point of each channel
_FETCH_WORK = 16  # for each weight
_BAND_BYTES = 4 << 20  # of transformed tiles at a time


def best_tile(images: Images, weight: View, direct: int) -> int | None:
    """The size of tile that does least work, if that is less than `direct`."""
    plan, (outputs, inputs) = images.plan, weight.shape[:2]
    if inputs < 2 * plan.lanes or any(each[:3] != (3, 1, 1) for each in images.window):
        return None
    per_weight = _FETCH_WORK * (1 if weight.is_constant else 2)
    costs: dict[int | None, float] = {None: direct + weight.size * per_weight}
    for tile in _POINTS:
        tiles = images.batch * math.prod(blocks(count, tile) for count in images.counts)
        transforms = tiles * (inputs + outputs) * _TRANSFORM_WORK + inputs * outputs * per_weight
        costs[tile] = (tile + 2) ** 2 * (gemm.cost(plan, tiles, inputs, outputs) + transforms) * 1.1
    return min(costs, key=costs.__getitem__)


def convolve(images: Images, steps: Sequence[epilogue.Step], weight: View, tile: int) -> View:
    plan, (outputs, inputs), points = images.plan, weight.shape[:2], (tile + 2) ** 2
    right = plan.prepare(weight, tile, lambda plan: _transform_weights(plan, weight, tile))
    source = images.view
    if not source.runs_along(1):
        source = copying.copied(plan, source, CHANNELS_LAST)
    result, ending = images.result(outputs, steps, channels_last=True)
    ending = ending.map(lambda view: view.permuted(*CHANNELS_LAST))
    ending = ending.reshaped(plan, *ending.result.shape)
    down, across = (blocks(count, tile) for count in images.counts)
    count, columns = images.batch * down * across, round_up(outputs, gemm.panel_width(plan))
    most = max(_BAND_BYTES // (points * (inputs + columns) * plan.dtype.itemsize), 96)
    band = block_size(count, 1, most=most)
    for first in range(0, count, band):
        tiles = min(band, count - first)
        size = block_size(tiles, wanted_tasks(tiles * points * inputs * _TRANSFORM_WORK))
        place = {
            "first": first,
            "down": down,
            "across": across,
            **block_fields("tiles", tiles, size),
        }
        values = _spread(plan, points, tiles, inputs)
        plan.run(
            _input_task(plan.dtype, tile),
            blocks(tiles, size),
            values.size * _TRANSFORM_WORK,
            **place,
            **strided_fields("source", source.permuted(*CHANNELS_LAST)),
            **strided_fields("values", values),
            **dict(zip(("height", "width"), images.sizes)),
            **dict(zip(("above", "beside"), (each.before for each in images.window))),
            zeros=View.of(np.zeros(inputs, plan.dtype)),
            channels=inputs,
        )
        sums = _spread(plan, points, round_up(tiles, gemm.TILE_ROWS), columns)
        left, raw = (each.reshaped(1, *each.shape) for each in (values, sums))
        gemm.multiply(plan, left, 1, right, raw)
        plan.run(
            _output_task(plan.dtype, tile),
            blocks(tiles, size),
            sums.size * _TRANSFORM_WORK,
            **place,
            **strided_fields("sums", sums),
            **dict(zip(("height", "width"), images.counts)),
            **plan.scratch(tile * tile * columns),
            ending=ending.record(plan),
            failed=plan.failure_flag,
            channels=outputs,
            pitch=columns * plan.dtype.itemsize,
        )
    return result


def _spread(plan: Plan, points: int, tiles: int, channels: int) -> View:
    """A matrix for each point, a little apart so that they do not share the cache's sets."""
    size = tiles * channels
    room = plan.temporary((points, round_up(size, 1024) + 80))
    return room.narrowed(1, 0, size).reshaped(points, tiles, channels)


def _transform_weights(plan: Plan, weight: View, tile: int) -> View:
    inputs = weight.shape[1]
    panels = gemm.pack(plan, weight.reshaped(1, 1, *weight.shape).permuted(0, 1, 3, 4, 5, 2))
    count, width = panels.shape[2], panels.shape[4]
    values = _spread(plan, (tile + 2) ** 2, count * inputs, width)
    work = values.size * _TRANSFORM_WORK
    size = block_size(count * inputs, wanted_tasks(work))
    plan.run(
        _weight_task(plan.dtype, tile),
        blocks(count * inputs, size),
        work,
        **strided_fields("taps", panels.reshaped(count * inputs, 3, 3, width)),
        **strided_fields("values", values),
        **block_fields("lines", count * inputs, size),
        width=width,
    )
    return values.reshaped(1, values.shape[0], count, inputs, width)


def _matrices(tile: int) -> tuple[Array, Array, Array]:
    """The transforms of inputs, weights and sums: Toom and Cook's product, transposed."""
    points = _POINTS[tile]
    others = [[other for other in points if other != point] for point in points]
    of_inputs = [np.append(np.poly(each)[::-1], 0) for each in others] + [np.poly(points)[::-1]]

    def values(terms: int) -> Array:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    scales = [math.prod(point - other for other in each) for point, each in zip(points, others)]
    return np.array(of_inputs), values(3) / np.array([*scales, 1])[:, None], values(tile).T


def _apply(matrix: Array, terms: Sequence[Term]) -> list[Term]:
    """Opposite points give rows, or columns, that differ only in signs, and so share their sums."""
    if len(matrix) < len(terms):
        terms, matrix = list(terms), matrix.copy()
        for n in range(1, len(terms) - 1, 2):
            terms[n : n + 2] = terms[n] + terms[n + 1], terms[n] - terms[n + 1]
            matrix[:, n : n + 2] = matrix[:, n : n + 2] @ [[0.5, 0.5], [0.5, -0.5]]
        return [_combine(row, terms) for row in matrix]
    results = [_combine(matrix[0], terms)]
    for plus, minus in zip(matrix[1:-1:2], matrix[2:-1:2]):
        even, odd = _combine((plus + minus) / 2, terms), _combine((plus - minus) / 2, terms)
        results += [even + odd, even - odd]
    return [*results, _combine(matrix[-1], terms)]


def _combine(factors: Array, terms: Sequence[Term]) -> Term:
    pairs = [(float(factor), term) for factor, term in zip(factors, terms) if abs(factor) > 1e-12]
    pairs.sort(key=lambda pair: pair[0] != 1)
    total = pairs[0][1] * pairs[0][0]
    for factor, term in pairs[1:]:
        total = term.times_plus(factor, total)
    return total


@cache
def _weight_task(dtype: DType, tile: int) -> Compiled:
    task, matrix = Task(f"winograd_weights_{tile}", dtype), _matrices(tile)[1]
    first, count = task.block(task.parameters[1], "lines")
    with (
        task.loop(first + count, first) as line,
        task.loop(task.word("width"), step=task.lanes) as n,
    ):
        taps = [
            [task.pointer("taps", line, y, x, n).load(task.vector) for y in range(3)]
            for x in range(3)
        ]
        at = task.pointer("values", 0, line, n)
        for row in zip(*(_apply(matrix, column) for column in taps)):
            for value in _apply(matrix, row):
                at.store(value)
                at = at.at(task.word("values_0"))
    return task.compile()


@cache
def _input_task(dtype: DType, tile: int) -> Compiled:
    """Down each column, then along each row. Pixels outside the image are read from `zeros`."""
    task, matrix, side = Task(f"winograd_inputs_{tile}", dtype), _matrices(tile)[0], tile + 2
    pixels, halfway = task.stack("ptr", side * side), task.stack(task.vector, side * side)
    first, count = task.block(task.parameters[1], "tiles")
    with task.loop(first + count, first) as index:
        image, down, across = task.position(index + task.word("first"), "down", "across")
        with task.loop(side) as column, task.loop(side) as row:
            y, x = (
                down * tile + row - task.word("above"),
                across * tile + column - task.word("beside"),
            )
            inside = (y >= 0) & (y < task.word("height")) & (x >= 0) & (x < task.word("width"))
            pixel = inside.choose(task.pointer("source", image, y, x), task.pointer("zeros"))
            pixels.at(column * side + row, "ptr").store(pixel)
        with task.loop(task.word("channels"), step=task.lanes) as channel:
            channel = channel.at_most(task.word("channels") - task.lanes)
            with task.loop(side) as column:
                starts = [pixels.at(column * side + row, "ptr").load("ptr") for row in range(side)]
                line = [start.at(channel, task.element).load(task.vector) for start in starts]
                for n, value in enumerate(_apply(matrix, line)):
                    halfway.at(column + n * side, task.vector).store(value)
            with task.loop(side) as row:
                line = [
                    halfway.at(row * side + n, task.vector).load(task.vector) for n in range(side)
                ]
                for n, value in enumerate(_apply(matrix, line)):
                    task.pointer("values", row * side + n, index, channel).store(value)
    return task.compile()


@cache
def _output_task(dtype: DType, tile: int) -> Compiled:
    task, matrix, side = Task(f"winograd_results_{tile}", dtype), _matrices(tile)[2], tile + 2
    halfway, results = (
        task.stack(task.vector, side * tile),
        task.pointer("scratch", task.parameters[2]),
    )
    pitch, channels = task.word("pitch"), task.word("channels")
    taint = task.variable(0, task.vector)  # stays 0 while all results are finite
    first, count = task.block(task.parameters[1], "tiles")
    with task.loop(first + count, first) as index:
        with task.loop(channels, step=task.lanes) as channel:
            with task.loop(side) as row:
                starts = [task.pointer("sums", row * side + n, index, channel) for n in range(side)]
                for n, value in enumerate(_apply(matrix, [at.load(task.vector) for at in starts])):
                    halfway.at(row + n * side, task.vector).store(value)
            with task.loop(tile) as column:
                line = [
                    halfway.at(column * side + n, task.vector).load(task.vector)
                    for n in range(side)
                ]
                values = _apply(matrix, line)
                for n, value in enumerate(values):
                    results.at((column + n * tile) * pitch).at(channel, task.element).store(value)
                taint.value = sum(values[1:], values[0]).times_plus(0, taint.value)
        image, down, across = task.position(index + task.word("first"), "down", "across")
        top, left = down * tile, across * tile
        width = (task.word("width") - left).at_most(tile)
        with task.loop((task.word("height") - top).at_most(tile)) as row:
            sums = results.at(row * tile * pitch)
            epilogue.finish(task, sums, pitch, image, top + row, left, width, 0, channels)
    with task.when(taint.value.differs(0).any()):
        task.pointer("failed").store(1)
    return task.compile()
