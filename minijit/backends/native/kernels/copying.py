"""The kernel that copies between any two layouts, in one of four ways.

| Way | Moves at a time |
| --- | --- |
| "scalars" | an element |
| "vectors" | a vector, where both layouts run along the last dimension |
| "splats" | one element to a vector, where the source is broadcast along it |
| "squares" | a square that it transposes, where the source runs along the dimension before |
"""

from __future__ import annotations

from functools import cache

from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term, vector
from minijit.dtypes import DType

OUTER_LOOPS = 4  # around the rows and columns
SMALLEST_SQUARE = 16  # bytes along a side


@cache
def copier(dtype: DType, way: str, lanes: int) -> Compiled:
    """Write the kernel. Its last vector overlaps the one before, so it must have room for one."""
    task = Task(f"copy_{way}", dtype)
    line = vector(task.element, lanes)
    with task.share("planes") as plane:
        sizes = [f"size_{dim}" for dim in range(1, OUTER_LOOPS)]
        places = task.position(plane, *sizes[:-1], "rows.number", "columns.number", sizes[-1])
        *outer, row_block, column_block, last = places
        outer.append(last)
        top, rows = task.block(row_block, "rows")
        left, columns = task.block(column_block, "columns")
        last_column = task.word("columns.total") - lanes

        def at(name: str, row: Term, column: Term) -> Term:
            return task.pointer(name, *outer, row, column)

        if way == "squares":
            with (
                task.loop(left + columns, left, lanes) as column,
                task.loop(top + rows, top, lanes) as row,
            ):
                row = row.at_most(task.word("rows.total") - lanes)
                column = column.at_most(last_column)
                square = [at("source", row, column + n).load(line) for n in range(lanes)]
                for n, turned in enumerate(transposed(square, task.itemsize)):
                    at("target", row + n, column).store(turned)
        else:
            with (
                task.loop(top + rows, top) as row,
                task.loop(left + columns, left, lanes) as column,
            ):
                column = column if lanes == 1 else column.at_most(last_column)
                type = line if way == "vectors" else task.element
                value = at("source", row, column).load(type)
                at("target", row, column).store(value.splat(lanes) if way == "splats" else value)
    return task.compile()


def transposed(square: list[Term], itemsize: int) -> list[Term]:
    """Transpose: interleave within 16 bytes, which every CPU does quickly, then swap blocks."""
    lanes, near = len(square), 16 // itemsize
    for _ in range(near.bit_length() - 1):
        mixed = []
        for base in range(0, lanes, near):
            for row in range(base, base + near // 2):
                for half in (0, near // 2):
                    picks = [
                        n - n % near + half + n % near // 2 + n % 2 * lanes for n in range(lanes)
                    ]
                    mixed.append(square[row].shuffle(square[row + near // 2], picks))
        square = mixed
    while near < lanes:
        for row in range(lanes):
            if not row & near:
                upper, lower = square[row], square[row + near]
                picks = [n + lanes - near if n & near else n for n in range(lanes)]
                square[row] = upper.shuffle(lower, picks)
                square[row + near] = upper.shuffle(lower, [pick + near for pick in picks])
        near *= 2
    return square
