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

from minijit.backends.native.kernels.integers import add_byte_products
from minijit.backends.native.kernels.task import Compiled, Patch, Task
from minijit.backends.native.llvm.assembler import Routine, Term
from minijit.backends.native.llvm.host import HOST
from minijit.dtypes import DType

TILE_ROWS = 6
MOST_VECTORS = 4 if HOST.vector_registers >= 32 else 2  # across a tile, and so a panel
MOST_ROWS = 132  # of a patch
UNROLLED = 4
_HEIGHTS = (1, 2, 4, TILE_ROWS)  # of the tiles that are compiled
_CACHE_LINE = 64
_NEAR_BYTES = 3072  # how far ahead to fetch a right factor that is likely to be in the second cache


@cache
def gemm(dtype: DType, vectors: int, is_ragged: bool) -> Compiled:
    """Write the kernel for panels that are so many vectors wide.

    If it `is_ragged`, there is one panel, and the memory past its last column is not touched.
    With int32, each element of a factor is four bytes: unsigned on the left, signed on the right.
    """
    task = Task("product", dtype)
    sums, starts = task.pointer("scratch", task.parameters[2]), task.stack("ptr", MOST_ROWS + 1)
    stride, width = task.word("columns.size") * task.itemsize, vectors * task.lanes
    # Sums that no later block of the depth adds to can all use one place in the first cache.
    apart = (task.word("depth.number") > 1).choose(stride, 0)
    with task.share("patches") as index:
        outer, inner, top, rows, left, columns = patch = task.patch(index)
        _find_rows(task, patch, starts)
        tiles = (rows + (TILE_ROWS - 1)) // TILE_ROWS
        step, is_near = task.word("right.3"), task.word("is_near").differs(0)
        # Each tile fetches its share of the next block's panel while it works on this one.
        fetch_step = (step + tiles - 1) // tiles
        is_regular = task.word("is_regular").differs(0) & (tiles >= UNROLLED)
        with task.loop(task.word("depth.number")) as depth_block:
            k, depth = task.block(depth_block, "depth")
            is_last = (k + depth).equals(task.word("depth.total"))
            next_panels = (columns + (width - 1)) // width * task.word("right.2")
            ahead = is_last.choose(next_panels - k * step, depth * step)
            ahead = is_near.choose(_NEAR_BYTES, ahead)
            with task.loop(tiles) as tile:
                row = tile * TILE_ROWS
                height, own = (rows - row).at_most(TILE_ROWS), sums.at(row * apart)
                code = task.symbol(f"tile_{TILE_ROWS}_1")
                code = is_regular.choose(task.symbol(f"tile_{TILE_ROWS}_{UNROLLED}"), code)
                for most in reversed(_HEIGHTS[:-1]):
                    code = (height <= most).choose(task.symbol(f"tile_{most}_1"), code)
                factor = starts.at(row, "ptr"), task.word("offsets", "ptr").at(k, "i64"), depth
                with task.loop(columns, step=width) as column:
                    panel = task.pointer("right", outer, inner, (left + column) // width, k)
                    fetch = panel.at(ahead + tile * depth * fetch_step), fetch_step
                    target = own.at(column, task.element), stride, k > 0
                    task.call("void", code, *factor, panel, step, columns, *fetch, *target)
                with task.when(is_last):  # its stores then overlap with the next tile's work
                    task.run_epilogue(own, stride, patch._replace(top=top + row, rows=height))
    tiles_of = [*((height, 1) for height in _HEIGHTS), (TILE_ROWS, UNROLLED)]
    return task.compile(*(_tile(task, vectors, is_ragged, *each) for each in tiles_of))


def _find_rows(task: Task, patch: Patch, starts: Term) -> None:
    """Store where each row of the left factor starts, and the last again, to fill its tile."""
    first = task.position(patch.top, "height", "width")
    image, y, x = map(task.variable, first)
    with task.loop(patch.rows) as row:
        start = task.pointer("left", patch.outer, patch.inner, image.value, y.value, x.value)
        for place in (row, row + 1):
            starts.at(place, "ptr").store(start)
        x.value += 1
        with task.when(x.value.equals(task.word("width"))):
            x.value, y.value = 0, y.value + 1
            with task.when(y.value.equals(task.word("height"))):
                y.value, image.value = 0, image.value + 1


def _tile(task: Task, vectors: int, is_ragged: bool, height: int, run: int) -> str:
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
        columns="i64",
        fetch="ptr",
        fetch_step="i64",
        sums="ptr",
        stride="i64",
        adds="i1",
    )
    starts, table, depth, panel, step, columns, *others = code.parameters
    fetch, fetch_step, sums, stride, adds = others
    masks = [
        (columns - n * task.lanes).first_lanes(task.lanes) if is_ragged else None
        for n in range(vectors)
    ]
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
            line = [at.at(n, task.vector).load(task.vector, mask) for n, mask in enumerate(masks)]
            for row, row_totals in zip(rows, totals):
                factor = row.at(offset).at(turn, task.element).load(task.element).splat(task.lanes)
                for total, vector in zip(row_totals, line):
                    if task.element == "i32":
                        total.value = add_byte_products(task, total.value, factor, vector)
                    else:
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
