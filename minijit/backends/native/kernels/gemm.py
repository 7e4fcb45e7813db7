"""The one matrix product under linear layers, attention and convolution.

    result[outer, inner, row, column] = sum over k of  left[outer, inner, row][offsets[k]]
                                                       * right[outer, inner][k, column]

The left factor is read an element at a time, wherever it lies, through a table of offsets. So a
convolution's windows need no copy, and neither does a transposed matrix. The right factor is read
a vector at a time, from panels of columns that the plan has laid out in the order of use. A tile
of the result stays in registers while k runs.
"""

from __future__ import annotations

import math
from functools import cache

from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Routine
from minijit.backends.native.llvm.host import HOST
from minijit.dtypes import DType

TILE_ROWS = 6
MOST_VECTORS = 4 if HOST.vector_registers >= 32 else 2  # across a tile, and so a panel
MOST_ROWS = 132  # of a patch
UNROLLED = 4
_HEIGHTS = (1, 2, 4, TILE_ROWS)  # of the tiles that are compiled
_CACHE_LINE = 64


@cache
def gemm(dtype: DType, vectors: int) -> Compiled:
    """Write the kernel for panels that are so many vectors wide."""
    task = Task("product", dtype)
    _, index, seat = task.parameters
    outer, inner, top, rows, left, columns = patch = task.patch(index)
    starts = task.stack("ptr", MOST_ROWS + TILE_ROWS)
    tiles = (rows + (TILE_ROWS - 1)) // TILE_ROWS
    with task.loop(tiles * TILE_ROWS) as row:
        place = task.position(top + row.at_most(rows - 1), "height", "width")
        starts.at(row, "ptr").store(task.pointer("left", outer, inner, *place))
    sums = task.pointer("scratch", seat)
    stride, width = task.word("columns.size") * task.itemsize, vectors * task.lanes
    # Each tile fetches its share of the next block's panel while it works on this one.
    fetch_step = (task.word("right.3") + tiles - 1) // tiles
    is_regular = task.word("is_regular").differs(0) & (tiles >= UNROLLED)
    with task.loop(task.word("depth.number")) as depth_block:
        k, depth = task.block(depth_block, "depth")
        is_last = (k + depth).equals(task.word("depth.total"))
        next_panels = (columns + (width - 1)) // width * task.word("right.2")
        ahead = is_last.choose(next_panels - k * task.word("right.3"), depth * task.word("right.3"))
        with task.loop(tiles) as tile, task.loop(columns, step=width) as column:
            row = tile * TILE_ROWS
            panel = task.pointer("right", outer, inner, (left + column) // width, k)
            height = (rows - row).at_most(TILE_ROWS)
            code = task.symbol(f"tile_{TILE_ROWS}_1")
            code = is_regular.choose(task.symbol(f"tile_{TILE_ROWS}_{UNROLLED}"), code)
            for most in reversed(_HEIGHTS[:-1]):
                code = (height <= most).choose(task.symbol(f"tile_{most}_1"), code)
            factor = starts.at(row, "ptr"), task.word("offsets", "ptr").at(k, "i64"), depth
            fetch = panel.at(ahead + tile * depth * fetch_step), fetch_step
            target = sums.at(row * stride).at(column, task.element), stride, k > 0
            task.call("void", code, *factor, panel, task.word("right.3"), *fetch, *target)
    task.run_epilogue(sums, stride, patch)
    tiles_of = [*((height, 1) for height in _HEIGHTS), (TILE_ROWS, UNROLLED)]
    return task.compile(*(_tile(task, vectors, *each) for each in tiles_of))


def _tile(task: Task, vectors: int, height: int, run: int) -> str:
    """Write the function that computes one tile of sums, or `adds` to it.

    A `run` above 1 unrolls the loop. That needs packed panels, and so many neighbours at a time in
    the left factor.
    """
    code = Routine(
        f"tile_{height}_{run}",
        starts="ptr",
        offsets="ptr",
        depth="i64",
        panel="ptr",
        step="i64",
        fetch="ptr",
        fetch_step="i64",
        sums="ptr",
        stride="i64",
        adds="i1",
    )
    starts, table, depth, panel, step, fetch, fetch_step, sums, stride, adds = code.parameters
    line_bytes = vectors * HOST.vector_bytes
    into_second_cache = [code.constant(option, "i32") for option in (0, 2, 1)]
    rows = [starts.at(row, "ptr").load("ptr") for row in range(height)]
    totals = [[code.variable(0, task.vector) for _ in range(vectors)] for _ in rows]
    with code.loop(depth, step=run) as k:
        offset = table.at(k, "i64").load("i64")
        for part in range(math.ceil(line_bytes / _CACHE_LINE)):
            line_ahead = fetch.at(k * fetch_step + part * _CACHE_LINE)  # past the end is harmless
            code.call("void", "llvm.prefetch.p0", line_ahead, *into_second_cache)
        for turn in range(run):
            at = panel.at((k + turn) * (step if run == 1 else line_bytes))
            line = [at.at(n, task.vector).load(task.vector) for n in range(vectors)]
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
