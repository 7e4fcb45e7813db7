"""The one matrix product under linear layers, attention and convolution.

    result[outer, inner, row, column] = sum over k of  left[outer, inner, row][offsets[k]]
                                                       * right[outer, inner][k, column]

The left factor is read an element at a time, wherever it lies, through a table of offsets. So a
convolution's windows need no copy, and neither does a transposed matrix. The right factor is read
a vector at a time, from panels of columns that `pack` has laid out in the order of use. A tile
of the result stays in registers while k runs.
"""

from __future__ import annotations

from functools import cache, lru_cache

import numpy as np

from minijit.backends.native.llvm.assembler import Routine, Term
from minijit.backends.native.llvm.host import HOST
from minijit.backends.native.plans import copying, epilogue
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Task
from minijit.backends.native.plans.views import Ints, View, blocks, round_up
from minijit.dtypes import DType

TILE_ROWS = 6
_TILE_VECTORS = 4 if HOST.vector_registers >= 32 else 2
_PANEL_BYTES = _TILE_VECTORS * HOST.vector_bytes
_HEIGHTS = (1, 2, 4, TILE_ROWS)  # of the tiles that are compiled
_MOST_ROWS = 132
_MOST_DEPTH = 512  # a tile's rows of the left factor stay in the first cache
_BLOCK_BYTES = 128 << 10  # a block of the right factor, and the next, stay in the second
_CACHE_LINE = 64
_UNROLLED = 4
_NEAR_BYTES, _STRIP_DEPTH = 512, 32


def panel_width(plan: Plan) -> int:
    return _TILE_VECTORS * plan.lanes


def cost(plan: Plan, rows: int, depth: int, columns: int) -> int:
    """The work of one product. With few rows, fetching the right factor is what takes time."""
    return max(rows, 4) * depth * round_up(columns, panel_width(plan))


def pack(plan: Plan, right: View) -> View:
    """(outer, inner, depth..., columns) as (outer, inner, panels, depth, width), padded with 0."""
    width = panel_width(plan)
    *lead, columns = right.shape
    (whole, rest), rank = divmod(columns, width), right.rank
    order = (0, 1, rank - 1, *range(2, rank - 1), rank)
    packed = plan.temporary((*lead, blocks(columns, width), width), order)
    if whole:
        source = right.narrowed(-1, 0, whole * width).reshaped(*lead, whole, width)
        copying.copy(plan, source, packed.narrowed(-2, 0, whole))
    if rest:
        last = packed.narrowed(-2, whole, 1).reshaped(*lead, width)
        copying.fill(plan, last, 0)
        copying.copy(plan, right.narrowed(-1, whole * width, rest), last.narrowed(-1, 0, rest))
    depth = right.size // (lead[0] * lead[1] * columns)
    return packed.permuted(*order).reshaped(*lead[:2], blocks(columns, width), depth, width)


def packed(plan: Plan, right: View) -> View:
    return plan.prepare(right, "panels", lambda plan: pack(plan, right))


def in_place(plan: Plan, right: View) -> View:
    """A factor whose rows are dense and fill whole panels, seen as `pack` would give it."""
    *lead, columns = right.shape
    width = panel_width(plan)
    return right.reshaped(*lead, columns // width, width).permuted(0, 1, 3, 2, 4)


@lru_cache(maxsize=256)
def offsets(shape: tuple[int, ...], strides: tuple[int, ...]) -> View:
    """A table of where the elements of such a block lie, in C order."""
    table = np.zeros((), np.int64)
    for size, stride in zip(shape, strides):
        table = np.add.outer(table, np.arange(size) * stride)
    return View.of(table.ravel())


def multiply(plan: Plan, left: View, depth_rank: int, right: View, ending: epilogue.Ending) -> None:
    """`left` is (outer, inner, up to three dimensions of rows, `depth_rank` of depth).

    `right` is as `pack` gives it.
    """
    table = offsets(left.shape[-depth_rank:], left.strides[-depth_rank:])
    is_regular = left.runs_along(-1) and left.shape[-1] % _UNROLLED == 0
    missing = 5 + depth_rank - left.rank
    left = left.strided(
        _widened(left.shape[:-depth_rank], missing, 1),
        _widened(left.strides[:-depth_rank], missing, 0),
    )
    outer, inner, images, height, width = left.shape
    rows, depth, panel = images * height * width, table.size, panel_width(plan)
    columns = ending.result.shape[-1]
    work = outer * inner * cost(plan, rows, depth, columns)
    parts = blocks(wanted_tasks(work), outer * inner)
    # Rows of the right factor that lie far apart are read side by side, a few at a time.
    most_depth = _MOST_DEPTH if abs(right.strides[3]) <= _NEAR_BYTES else _STRIP_DEPTH
    block_depth = block_size(depth, 1, _UNROLLED, most_depth)
    most_columns = min(_BLOCK_BYTES // (block_depth * plan.dtype.itemsize), 512)
    most_columns = max(most_columns - most_columns % panel, panel)
    # Threads share out the larger factor, so that each fetches only a part of it.
    if columns >= rows:
        block_rows = block_size(rows, 1, TILE_ROWS, _MOST_ROWS)
        parts = blocks(parts, blocks(rows, block_rows))
        block_columns = block_size(columns, parts, panel, most_columns)
    else:
        block_columns = block_size(columns, 1, panel, most_columns)
        parts = blocks(parts, blocks(columns, block_columns))
        block_rows = block_size(rows, parts, TILE_ROWS, _MOST_ROWS)
    plan.run(
        _product_task(plan.dtype),
        outer * inner * blocks(rows, block_rows) * blocks(columns, block_columns),
        work,
        **plan.scratch(block_rows * block_columns),
        **strided_fields("left", left),
        **strided_fields("right", right.expanded((outer, inner, *right.shape[2:]))),
        **block_fields("rows", rows, block_rows),
        **block_fields("columns", columns, block_columns),
        **block_fields("depth", depth, block_depth),
        ending=ending.record(plan),
        stride=block_columns * plan.dtype.itemsize,
        offsets=table,
        is_regular=is_regular and right.strides[3] == _PANEL_BYTES,
        inner=inner,
        height=height,
        width=width,
    )


def _widened(numbers: Ints, missing: int, filler: int) -> list[int]:
    return [*numbers[:2], *[filler] * missing, *numbers[2:]]


@cache
def _product_task(dtype: DType) -> Compiled:
    task = Task("product", dtype)
    _, index, seat = task.parameters
    outer, inner, row_block, column_block = task.position(
        index, "inner", "rows_blocks", "columns_blocks"
    )
    (top, rows), (left, columns) = (
        task.block(row_block, "rows"),
        task.block(column_block, "columns"),
    )
    starts = task.stack("ptr", _MOST_ROWS + TILE_ROWS)
    tiles = (rows + (TILE_ROWS - 1)) // TILE_ROWS
    with task.loop(tiles * TILE_ROWS) as row:
        place = task.position(top + row.at_most(rows - 1), "height", "width")
        starts.at(row, "ptr").store(task.pointer("left", outer, inner, *place))
    sums = task.pointer("scratch", seat)
    stride, width = task.word("stride"), _TILE_VECTORS * task.lanes
    # Each tile fetches its share of the next block's panel while it works on this one.
    fetch_step = (task.word("right_3") + tiles - 1) // tiles
    is_regular = task.word("is_regular").differs(0) & (tiles >= _UNROLLED)
    with task.loop(task.word("depth_blocks")) as depth_block:
        k, depth = task.block(depth_block, "depth")
        is_last = (k + depth).equals(task.word("depth"))
        next_panels = (columns + (width - 1)) // width * task.word("right_2")
        ahead = is_last.choose(next_panels - k * task.word("right_3"), depth * task.word("right_3"))
        with task.loop(tiles) as tile, task.loop(columns, step=width) as column:
            row = tile * TILE_ROWS
            panel = task.pointer("right", outer, inner, (left + column) // width, k)
            arguments = [
                *(starts.at(row, "ptr"), task.word("offsets", "ptr").at(k, "i64"), depth),
                *(panel, task.word("right_3"), panel.at(ahead + tile * depth * fetch_step)),
                *(fetch_step, sums.at(row * stride).at(column, task.element), stride, k > 0),
            ]
            height = (rows - row).at_most(TILE_ROWS)
            code = task.symbol(f"tile_{TILE_ROWS}_1")
            code = is_regular.choose(task.symbol(f"tile_{TILE_ROWS}_{_UNROLLED}"), code)
            for most in reversed(_HEIGHTS[:-1]):
                code = (height <= most).choose(task.symbol(f"tile_{most}_1"), code)
            task.call("void", code, *arguments)
    epilogue.finish(task, sums, stride, outer, inner, top, rows, left, columns)
    tiles_of = [*((height, 1) for height in _HEIGHTS), (TILE_ROWS, _UNROLLED)]
    return task.compile(*(_tile(task, *each) for each in tiles_of))


def _tile(task: Task, height: int, run: int) -> str:
    """A `run` above 1 needs packed panels, and so many neighbours at a time in the left factor."""
    code = Routine(
        f"tile_{height}_{run}",
        **{"starts": "ptr", "offsets": "ptr", "depth": "i64", "panel": "ptr", "step": "i64"},
        **{"fetch": "ptr", "fetch_step": "i64", "sums": "ptr", "stride": "i64", "adds": "i1"},
    )
    starts, table, depth, panel, step, fetch, fetch_step, sums, stride, adds = code.parameters
    rows = [starts.at(row, "ptr").load("ptr") for row in range(height)]
    totals = [[code.variable(0, task.vector) for _ in range(_TILE_VECTORS)] for _ in rows]
    with code.loop(depth, step=run) as k:
        offset = table.at(k, "i64").load("i64")
        for part in range(blocks(_PANEL_BYTES, _CACHE_LINE)):
            _prefetch(fetch.at(k * fetch_step + part * _CACHE_LINE))
        for turn in range(run):
            at = panel.at((k + turn) * (step if run == 1 else _PANEL_BYTES))
            line = [at.at(n, task.vector).load(task.vector) for n in range(_TILE_VECTORS)]
            for row, row_totals in zip(rows, totals):
                factor = row.at(offset).at(turn, task.element).load(task.element).splat(task.lanes)
                for total, vector in zip(row_totals, line):
                    total.value = factor.times_plus(vector, total.value)
    places = {
        total: sums.at(stride * number).at(n, task.vector)
        for number, row_totals in enumerate(totals)
        for n, total in enumerate(row_totals)
    }
    with code.when(adds):
        for total, at in places.items():
            total.value += at.load(task.vector)
    for total, at in places.items():
        at.store(total.value)
    return code.finish(linkage="internal", attributes="noinline")


def _prefetch(at: Term) -> None:
    """Into the second cache. An address past the end of an array is harmless."""
    options = (at.code.constant(each, "i32") for each in (0, 2, 1))
    at.code.call("void", "llvm.prefetch.p0", at, *options)
