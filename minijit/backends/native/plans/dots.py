"""Schedules the kernel `dots`, for the products that do not repay packing."""

from __future__ import annotations

from minijit.backends.native.kernels.dots import TILE_COLUMNS, TILE_ROWS, dots
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.plans.epilogue import (
    Output,
)
from minijit.backends.native.plans.plan import Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import View, blocks, round_up

_MOST_ROWS, _MOST_COLUMNS = 32, 256


def cost(plan: Plan, rows: int, depth: int, columns: int) -> int:
    tiles = round_up(max(rows, 3), TILE_ROWS) * round_up(columns, TILE_COLUMNS)
    return tiles * (depth * 5 // 4 + 8 * plan.lanes)


def multiply(plan: Plan, left: View, right: View, output: Output) -> None:
    """Add the product of (outer, inner, rows, depth) and (outer, inner, depth, columns)."""
    (outer, inner, rows, depth), columns = left.shape, right.shape[-1]
    work = outer * inner * cost(plan, rows, depth, columns)
    parts = blocks(wanted_tasks(work), outer * inner)
    is_dots = left.runs_along(3) and right.runs_along(2)
    by_rows = cut(rows, 1, TILE_ROWS, _MOST_ROWS)
    if is_dots:
        by_columns = cut(columns, blocks(parts, by_rows.number), TILE_COLUMNS, _MOST_COLUMNS)
    else:  # long strips stream best
        by_columns = cut(columns, min(parts, thread_count()), plan.lanes, 8 * _MOST_COLUMNS)
    plan.run(
        dots(plan.dtype, is_dots),
        outer * inner * by_rows.number * by_columns.number,
        work,
        left=left,
        right=right.expanded((outer, inner, depth, columns)).transposed(),
        rows=by_rows,
        columns=by_columns,
        scratch=plan.scratch(by_rows.size * by_columns.size),
        epilogue=output.record(plan),
        inner=inner,
        depth=depth,
    )
