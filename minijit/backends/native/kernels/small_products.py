"""The kernel for many rows times matrices that fit in registers, such as points and transforms.

Loops over three or four elements would take longer than their bodies, so this kernel alone is
compiled for its sizes, of which there are few.
"""

from __future__ import annotations

from functools import cache

from minijit.backends.native.kernels.task import Compiled, Patch, Task
from minijit.backends.native.llvm.assembler import vector
from minijit.dtypes import DType

MOST_SIZE = 16  # of the depth and of the columns


@cache
def small_products(dtype: DType, depth: int, columns: int) -> Compiled:
    """Multiply `left` (matrices, height, depth) by `right` (matrices, depth, columns).

    A block of `rows` is a part of the only matrix, or several whole ones. The epilogue sees all
    their rows one below the other, or joined into one if the result `is_flat`.
    """
    task = Task("small_products", dtype)
    element, line, height = task.element, vector(task.element, columns), task.word("height")
    raw = task.pointer("scratch", task.parameters[2])
    with task.share("patches") as index:
        top, rows = task.block(index, "rows")
        first, skipped, at = top // height, top % height, task.variable(raw)
        count = rows.at_most(height)
        with task.loop(first + rows // count, first) as matrix:
            right = [task.pointer("right", matrix, k).load(line) for k in range(depth)]
            with task.loop(skipped + count, skipped) as row:
                left = [task.pointer("left", matrix, row, k).load(element) for k in range(depth)]
                total = left[0].splat(columns) * right[0]
                for factor, other in zip(left[1:], right[1:]):
                    total = factor.splat(columns).times_plus(other, total)
                at.value.store(total)
                at.value = at.value.at(columns, element)
        zero, one, width = (task.constant(each) for each in (0, 1, columns))
        as_rows = zero, zero, top, rows, zero, width
        as_line = zero, zero, zero, one, top * columns, rows * columns
        is_flat = task.word("is_flat").differs(0)
        patch = Patch(*map(is_flat.choose, as_line, as_rows))
        task.run_epilogue(raw, width * task.itemsize, patch)
    return task.compile()
