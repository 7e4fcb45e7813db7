"""Schedules the kernel `gemm`: packs the right factor, and cuts the work to fit the caches."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from minijit.backends.native.kernels.gemm import (
    MOST_ROWS,
    MOST_VECTORS,
    TILE_ROWS,
    UNROLLED,
    gemm,
)
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.epilogue import Output
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import View, blocks, round_up
from minijit.dtypes import DType

_MOST_DEPTH = 512  # a tile's rows of the left factor stay in the first cache
_BLOCK_BYTES = 128 << 10  # a block of the right factor, and the next, stay in the second
_CACHED_BYTES = 1 << 20  # a right factor of this size may stay there from one use to the next
_NEAR_BYTES, _STRIP_DEPTH = 512, 32


def panel_width(plan: Plan, columns: int) -> int:
    """The width that covers `columns` in the least time. The last panel is padded to it."""
    widths = range(MOST_VECTORS * plan.lanes, 0, -plan.lanes)
    return min(widths, key=lambda width: _row_cost(plan, columns, width))


def _row_cost(plan: Plan, columns: int, width: int) -> int:
    """A narrow tile loads more for each multiplication, and has too few sums to hide latency."""
    return blocks(columns, width) * (max(width, plan.lanes * 3 // 2) * 4 + plan.lanes) // 4


def cost(plan: Plan, rows: int, depth: int, columns: int) -> int:
    """The work of one product. With few rows, fetching the right factor is what takes time."""
    return max(rows, 4) * depth * _row_cost(plan, columns, panel_width(plan, columns))


def pack(plan: Plan, right: View) -> View:
    *lead, columns = right.shape
    width = panel_width(plan, columns)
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
    """Lay (outer, inner, depth..., columns) out as (outer, inner, panels, depth, width)."""
    return plan.prepare(right, "panels", lambda plan: pack(plan, right))


def in_place(right: View, width: int) -> View:
    """A factor with dense rows, seen as `packed` would give it. A lone panel may have any width."""
    *lead, columns = right.shape
    return right.reshaped(*lead, columns // width, width).permuted(0, 1, 3, 2, 4)


@lru_cache(maxsize=256)
def offsets(shape: tuple[int, ...], strides: tuple[int, ...]) -> View:
    """A table of where the elements of such a block lie, in C order."""
    table = np.zeros((), np.int64)
    for size, stride in zip(shape, strides):
        table = np.add.outer(table, np.arange(size) * stride)
    return View.of(table.ravel())


def multiply(
    plan: Plan, left: View, depth_rank: int, right: View, output: Output, dtype: DType | None = None
) -> None:
    """Add a product to the plan.

    `left` is (outer, inner, up to three dimensions of rows, `depth_rank` dimensions of depth).
    `right` is as `packed` gives it. The kernel takes their elements for `dtype`, if there is one.
    """
    table = offsets(left.shape[-depth_rank:], left.strides[-depth_rank:])
    is_regular = left.runs_along(-1) and left.shape[-1] % UNROLLED == 0
    shape, strides = list(left.shape[:-depth_rank]), list(left.strides[:-depth_rank])
    missing = 5 - len(shape)
    shape[2:2], strides[2:2] = [1] * missing, [0] * missing
    left = left.strided(shape, strides)
    outer, inner, images, height, width = left.shape
    rows, depth, panel = images * height * width, table.size, round_up(right.shape[-1], plan.lanes)
    columns = output.result.shape[-1]
    work = outer * inner * cost(plan, rows, depth, columns)
    parts = blocks(wanted_tasks(work), outer * inner)
    # Rows of the right factor that lie far apart are read side by side, a few at a time.
    most_depth = _MOST_DEPTH if abs(right.strides[3]) <= _NEAR_BYTES else _STRIP_DEPTH
    by_depth = cut(depth, 1, UNROLLED, most_depth)
    most_columns = min(_BLOCK_BYTES // (by_depth.size * plan.dtype.itemsize), 512)
    most_columns = max(most_columns - most_columns % panel, panel)
    # Threads share out the larger factor, so that each fetches only a part of it.
    if columns >= rows:
        by_rows = cut(rows, 1, TILE_ROWS, MOST_ROWS)
        by_columns = cut(columns, blocks(parts, by_rows.number), panel, most_columns)
    else:
        by_columns = cut(columns, 1, panel, most_columns)
        by_rows = cut(rows, blocks(parts, by_columns.number), TILE_ROWS, MOST_ROWS)
    output.run(
        plan,
        gemm(plan.dtype if dtype is None else dtype, panel // plan.lanes, right.shape[-1] < panel),
        work,
        by_rows,
        by_columns,
        left=left,
        right=right.expanded((outer, inner, *right.shape[2:])),
        depth=by_depth,
        offsets=table,
        is_regular=is_regular and right.strides[3] == panel * plan.dtype.itemsize,
        is_near=rows <= TILE_ROWS and right.size * plan.dtype.itemsize <= _CACHED_BYTES,
        height=height,
        width=width,
    )
