"""The kernel for pooling, and for convolutions that mix few channels.

    result[outer, inner, row, column] = combination over taps of
        source[outer, inner // sharing, row, column][offsets[tap]]

The columns, which fill the vectors, are either the channels or the pixels of a line.
"""

from __future__ import annotations

import math
from functools import cache

from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term, vector
from minijit.dtypes import DType

AT_ONCE = 4  # vectors in flight


def neutral(combine: str) -> float:
    """The value that changes no window's result, and so pads an image."""
    return -math.inf if combine == "max" else 0


def tile_shape(stride: int, is_tall: bool, lanes: int) -> tuple[int, int]:
    """The rows and columns of a tile. Seven divides the heights that images often have."""
    return (AT_ONCE if stride else 7, lanes) if is_tall else (1, AT_ONCE * lanes)


@cache
def windows(dtype: DType, combine: str, stride: int, is_tall: bool) -> Compiled:
    """Write the kernel for "max", "sum" or "weigh". `stride` is along a line, or 0 for channels."""
    task = Task(f"window_{combine}", dtype)
    lanes, element = task.lanes, task.element
    height, width = tile_shape(stride, is_tall, lanes)
    tile = [(y, x) for y in range(height) for x in range(0, width, lanes)]
    sums, pitch = task.pointer("scratch", task.parameters[2]), task.word("columns.size")
    with task.share("patches") as index:
        outer, inner, top, rows, left, columns = patch = task.patch(index)
        plane, last = inner // task.word("sharing"), top + rows - 1
        with task.loop(rows, step=height) as row, task.loop(columns, step=width) as column:
            place = left + column
            starts = [
                task.pointer("source", outer, plane, (top + row + y).at_most(last), place + x)
                for y, x in tile
            ]
            totals = [task.variable(neutral(combine), task.vector) for _ in tile]
            with task.loop(task.word("taps")) as tap:
                offset = task.pointer("offsets").at(tap, "i64").load("i64")
                if combine == "weigh":
                    at = task.pointer("weight", inner, tap, place)
                    weight = at.load(element).splat(lanes) if stride else at.load(task.vector)
                for start, total in zip(starts, totals):
                    value = _every(start.at(offset), max(stride, 1), task)
                    if combine == "max":
                        total.value = total.value.apply("maximum", value)
                    elif combine == "sum":
                        total.value += value
                    else:
                        total.value = value.times_plus(weight, total.value)
            for (y, x), total in zip(tile, totals):
                sums.at((row + y) * pitch + column + x, element).store(total.value)
        task.run_epilogue(sums, pitch * task.itemsize, patch)
    return task.compile()


def _every(at: Term, stride: int, task: Task) -> Term:
    """Load a vector of elements that are `stride` apart."""
    line = at.load(vector(task.element, task.lanes * stride))
    return line.shuffle(line, range(0, line.lanes, stride))
