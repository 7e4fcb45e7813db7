"""Schedules the kernel `direct`: chooses its tile, packs its weights, and cuts its work."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from minijit.backends.native.kernels.direct import Tile, direct, neutral
from minijit.backends.native.kernels.gemm import MOST_ROWS
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.plans import copying, gemm
from minijit.backends.native.plans.epilogue import Output, Pending
from minijit.backends.native.plans.images import BY_PIXEL, STILL, Images
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import Ints, View, blocks, require, round_up
from minijit.operators.library.nn.windows import Slide

_PIXELS = (4, 7, 8, 12)  # of a tile. Seven divides the widths that images often have.
_LONGEST_RUN, _MOST_RUN_STRIDE = 15, 2
_FREE_POINTERS = 11  # registers for the addresses of a run
_IN_FLIGHT = 8  # multiply-adds that a core overlaps
_PATCH_ELEMENTS, _MOST_COLUMNS = 1536, 256
_BLOCK_BYTES = 256 << 10  # of the weights for one block of columns


class _Problem(NamedTuple):
    """All that the choice of a tile depends on."""

    lanes: int
    width: int  # of a line of the result
    across: Slide
    lines: int  # of a window
    groups: int
    inputs: int  # of a group, or 0 where each channel stands alone
    outputs: int  # of a group
    can_fold: bool

    def gap(self, tile: Tile) -> int:
        return self.across.dilation if tile.run > 1 else 1

    def runs(self, tile: Tile) -> int:
        return self.lines * self.across.kernel // tile.run

    def panel(self, tile: Tile) -> int:
        """How many outputs a tile holds for each pixel."""
        return tile.vectors * self.lanes // tile.fold

    def cost(self, tile: Tile) -> float:
        """Estimate the work of one line, by counting instructions as multiply-adds of vectors."""
        sums, loads = tile.pixels * tile.vectors, tile.span + tile.run * tile.vectors
        spills = max(tile.span - _FREE_POINTERS, 0)
        step = max(max(sums, _IN_FLIGHT) * tile.run, loads) + (loads + spills) / 6 + 1
        run = max(self.inputs // tile.fold, 1) * step + tile.span / 2 + 4
        panel = self.runs(tile) * run + sums * (2 + 4 * math.log2(tile.fold)) + 10
        panels = self.groups * blocks(self.outputs, self.panel(tile))
        tiles = round_up(self.width, tile.pixels * self.gap(tile)) // tile.pixels
        return tiles * (panels * panel + self.runs(tile) * (tile.addresses + 12) + 30) * self.lanes


def _best_tile(problem: _Problem) -> Tile:
    """All long lines get one tile, so a new length neither compiles nor packs anything."""
    long = math.lcm(*_PIXELS) * problem.across.dilation
    return _cheapest(problem._replace(width=min(problem.width, long)))


@lru_cache(maxsize=1024)
def _cheapest(problem: _Problem) -> Tile:
    kernel, stride = problem.across[:2]
    runs, shapes = [(1, 1)], [(1, 1)]
    if stride < kernel <= _LONGEST_RUN and stride <= _MOST_RUN_STRIDE:
        runs.append((kernel, stride))
    if problem.inputs:
        most = math.gcd(problem.inputs, problem.lanes) if problem.can_fold else 1
        shapes = [*itertools.product((1, 2, 3, 4), (1 << n for n in range(most.bit_length())))]
    tiles = (Tile(n, *run, *shape) for n in _PIXELS for run in runs for shape in shapes)
    return min(
        (each for each in tiles if each.registers <= HOST.vector_registers), key=problem.cost
    )


def cost(images: Images, groups: int, outputs: int) -> float:
    """The work of a convolution to so many outputs in all."""
    lanes, (deep, down, across) = images.plan.lanes, images.window
    lines, width = images.batch * math.prod(images.counts[:2]), images.counts[2]
    if set(images.window) == {STILL}:
        lines, width = 1, lines * width
    can_fold = images.has_channels_last or images.channels >= lanes
    shape = groups, images.channels // groups, outputs // groups
    problem = _Problem(lanes, width, across, deep.kernel * down.kernel, *shape, can_fold)
    return lines * problem.cost(_best_tile(problem))


def along_channels(
    images: Images, result: Pending, combine: str, weight: View | None = None, groups: int = 1
) -> View:
    """Add the step. `weight` is (outputs, inputs of a group, z, y, x)."""
    view, output = images.output(result, channels_last=True)
    output = output.permuted(*BY_PIXEL)
    source = images.for_mixing() if combine == "mix" else images.by_pixel()
    slide(images.plan, source, images.window, output, combine, weight, groups)
    return view


def slide(
    plan: Plan,
    source: View,
    window: Sequence[Slide],
    output: Output,
    combine: str,
    weight: View | None,
    groups: int,
) -> None:
    """Add steps that compute an `output` of shape (batch, z, y, x, channel...).

    `source` is (batch, channel, z, y, x), and is padded wherever a window leaves it. `weight` is
    (channel..., inputs of a group, z, y, x).
    """
    output = Output(output.value, [output.result, *(_by_rows(plan, v) for v in output.views[1:])])
    (batch, depth, height, width), channels = output.result.shape[:4], source.shape[1]
    columns, pixels = math.prod(output.result.shape[4:]), batch * depth * height * width
    if set(window) == {STILL} and source.shape[2:] == (depth, height, width):
        flat = source.permuted(*BY_PIXEL).try_reshaped(1, 1, 1, pixels, channels)
        if flat and output.can_reshape(pixels, columns):  # one long line wastes least
            source, batch, depth, height, width = flat.permuted(0, 4, 1, 2, 3), 1, 1, 1, pixels
    shape = batch * depth, height, width, columns
    if not output.can_reshape(*shape):
        require(batch > 1)
        for image in range(batch):
            part = partial(View.narrowed, dim=0, start=image, length=1)
            slide(plan, part(source), window, output.map(part), combine, weight, groups)
        return
    inputs, lines = (
        channels // groups if combine == "mix" else 0,
        window[0].kernel * window[1].kernel,
    )
    groups = groups if inputs else 1
    kinds = groups, inputs, columns // groups, source.runs_along(1)
    problem = _Problem(plan.lanes, width, window[2], lines, *kinds)
    _add_step(plan, problem, source, window, output.reshaped(plan, *shape), combine, weight)


def _by_rows(plan: Plan, operand: View) -> View:
    """Give an operand of the epilogue dense channels, without copying what is broadcast."""
    flat = operand.try_reshaped(*operand.shape[:4], math.prod(operand.shape[4:]))
    if flat and (flat.runs_along(4) or not flat.strides[4]):
        return operand
    kept = [size if stride else 1 for size, stride in zip(operand.shape[:4], operand.strides)]
    compact = operand.strided((*kept, *operand.shape[4:]), operand.strides)
    dense = plan.prepare(compact, "rows", lambda plan: copying.copied(plan, compact))
    return dense.expanded(operand.shape)


def _add_step(
    plan: Plan,
    problem: _Problem,
    source: View,
    window: Sequence[Slide],
    output: Output,
    combine: str,
    weight: View | None,
) -> None:
    tile, itemsize = _best_tile(problem), plan.dtype.itemsize
    outer, height, width, columns = output.result.shape
    panel, gap, runs = problem.panel(tile), problem.gap(tile), problem.runs(tile)
    work = int(outer * height * problem.cost(tile))
    if not runs:  # a phase of a transposed convolution that no tap reaches
        weight = View.of(np.zeros(1, plan.dtype))
    elif weight:
        kind = "direct", problem.groups, tile.run, panel, tile.fold
        weight = plan.prepare(weight, kind, partial(_packed, problem, tile, weight))
    # Where all outputs read the same inputs, the kernel takes each panel for a group.
    outputs = problem.outputs if problem.groups > 1 else panel
    most = min(_MOST_COLUMNS // outputs, _BLOCK_BYTES // (weight.strides[0] if weight else 1))
    # Threads keep to their own pixels from layer to layer, until the pixels are few.
    shares_columns = outer * height * width <= min(columns, MOST_ROWS)
    parts = min(wanted_tasks(work), thread_count()) if shares_columns else 1
    by_groups = cut(blocks(columns, outputs), parts, 1, max(most, 1))
    by_columns = cut(columns, 1)._replace(size=by_groups.size * outputs, number=by_groups.number)
    parts = blocks(wanted_tasks(work), outer * height * by_groups.number)
    most = blocks(_PATCH_ELEMENTS, by_columns.size + 2 * runs)
    by_rows = cut(width, parts, tile.pixels * gap, most)
    pitch = round_up(
        by_columns.size + -outputs % panel + plan.lanes - panel // tile.vectors, plan.lanes
    )
    step = window[2].dilation if tile.run > 1 else window[2].stride
    steps = np.outer([step, step * source.strides[4]], range(tile.addresses))
    inputs, channel = max(problem.inputs, 1), source.strides[1]
    shape = problem.groups, inputs // tile.fold
    channels = gemm.offsets(shape, (channel * inputs, channel * tile.fold)).reshaped(*shape)
    geometry = {
        f"{name}_{dim}": number
        for dim, each in enumerate(window)
        for name, number in (*each._asdict().items(), ("size", source.shape[2 + dim]))
    }
    output.run(
        plan,
        direct(plan.dtype, combine, tile),
        work,
        by_rows,
        by_columns,
        source=source,
        result=output.result,
        blank=_blank(plan, source, neutral(combine)),
        weight=weight,
        sums=plan.scratch(by_rows.size * pitch),
        pitch=pitch * itemsize,
        addresses=plan.scratch(
            max(runs, 1) * by_rows.size // tile.pixels * tile.addresses * 8 // itemsize
        ),
        steps=View.of(steps),
        bands=cut(outer * height * by_rows.number, 1 if shares_columns else thread_count()),
        depth=outer // source.shape[0],
        gap=gap,
        ahead=0 if source.runs_along(1) else source.strides[3] * window[1].stride,
        runs=runs,
        groups=by_groups,
        panels=blocks(outputs, panel),
        inputs=shape[1],
        channels=channels.expanded((by_groups.total, shape[1])),
        outputs=outputs,
        **geometry,
    )


def _blank(plan: Plan, source: View, number: float) -> View:
    """A pixel of the padding, whose channels lie as far apart as those of `source`."""
    count, step = source.shape[1], source.strides[1]
    if source.runs_along(1):
        return View.of(np.full(count, number, plan.dtype))
    span = (count - 1) * abs(step)
    blank = plan.temporary([span // plan.dtype.itemsize + 1])
    blank = blank.strided([count], [step], span if step < 0 else 0)
    copying.fill(plan, blank, number)
    return blank


def _packed(problem: _Problem, tile: Tile, weight: View, plan: Plan) -> View:
    """Lay weights out as (group or panel, all that the kernel reads for it, in order)."""
    inputs, runs, panel = max(problem.inputs, 1), problem.runs(tile), problem.panel(tile)
    shape: Ints = problem.groups, problem.outputs, inputs * runs * tile.run
    weight = copying.reshaped(plan, weight, *shape)
    if problem.outputs % panel:
        weight = copying.padded(plan, weight, [(0, -problem.outputs % panel), (0, 0)])
    shape = weight.size // shape[2] // panel, panel, inputs // tile.fold, tile.fold, runs, tile.run
    packed = copying.copied(plan, copying.reshaped(plan, weight, *shape).permuted(0, 4, 2, 5, 1, 3))
    count = problem.groups if problem.groups > 1 else shape[0]
    return packed.reshaped(count, packed.size // count)
