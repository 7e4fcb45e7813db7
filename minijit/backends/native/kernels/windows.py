"""The kernel for pooling and convolution of few channels, with a line's pixels in its vectors.

result[outer, inner, row, column] = combination over taps of
    source[outer, inner // sharing][lines[row] + offsets[tap] + column * stride]
"""

from __future__ import annotations

from functools import cache

from minijit.backends.native.kernels.direct import accumulate, neutral
from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term, vector
from minijit.dtypes import DType

AT_ONCE = 4  # vectors in flight


def tile_shape(is_tall: bool, lanes: int) -> tuple[int, int]:
    """The rows and columns of a tile."""
    return (AT_ONCE, lanes) if is_tall else (1, AT_ONCE * lanes)


@cache
def windows(dtype: DType, combine: str, stride: int, is_tall: bool) -> Compiled:
    """Write the kernel for "max", "sum" or "weigh". `stride` is that along a line."""
    task = Task(f"window_{combine}", dtype)
    lanes, element = task.lanes, task.element
    height, width = tile_shape(is_tall, lanes)
    tile = [(y, x) for y in range(height) for x in range(0, width, lanes)]
    sums, pitch = task.pointer("scratch", task.parameters[2]), task.word("columns.size")
    with task.share("patches") as index:
        outer, inner, top, rows, left, columns = patch = task.patch(index)
        plane, last = task.pointer("source", outer, inner // task.word("sharing")), top + rows - 1
        with task.loop(rows, step=height) as row, task.loop(columns, step=width) as column:
            lines = [task.pointer("lines", (top + row + y).at_most(last)) for y in range(height)]
            starts = [
                plane.at(lines[y].load("i64")).at((left + column + x) * stride, element)
                for y, x in tile
            ]
            totals = [task.variable(neutral(combine), task.vector) for _ in tile]
            with task.loop(task.word("taps")) as tap:
                offset, weight = task.pointer("offsets").at(tap, "i64").load("i64"), None
                if combine == "weigh":
                    weight = task.pointer("weight", inner, tap).load(element).splat(lanes)
                for start, total in zip(starts, totals):
                    accumulate(combine, total, _every(start.at(offset), stride, task), weight)
            for (y, x), total in zip(tile, totals):
                sums.at((row + y) * pitch + column + x, element).store(total.value)
        task.run_epilogue(sums, pitch * task.itemsize, patch)
    return task.compile()


def _every(at: Term, stride: int, task: Task) -> Term:
    """Load a vector of elements that are `stride` apart."""
    line = at.load(vector(task.element, task.lanes * stride))
    return line.shuffle(line, range(0, line.lanes, stride))
