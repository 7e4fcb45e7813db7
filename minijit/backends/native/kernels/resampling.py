"""The kernel that resizes one dimension, for interpolation and adaptive pooling.

result[outer, inner, row, column] = combination over tap < counts[inner] of
    source[outer, places[inner, tap], row, column], perhaps times weights[inner, tap]
"""

from __future__ import annotations

from functools import cache

from minijit.backends.native.kernels.direct import accumulate
from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term
from minijit.dtypes import DType

MOST_UNROLLED = 4


@cache
def resampler(dtype: DType, combine: str, least: int, has_more: bool) -> Compiled:
    """Write the kernel for "max", "sum" or "weigh". The `least` number of taps is unrolled."""
    task = Task(f"resample_{combine}", dtype)
    element = task.element
    sums, pitch = task.pointer("scratch", task.parameters[2]), task.word("columns.size")
    with task.share("patches") as index:
        outer, inner, top, rows, left, columns = patch = task.patch(index)

        def tap(number: Term | int) -> tuple[Term, Term | None]:
            place = task.pointer("places", inner, number).load("i64")
            start = task.pointer("source", outer, place, top, left)
            if combine != "weigh":
                return start, None
            return start, task.pointer("weights", inner, number).load(element).splat(task.lanes)

        (first, factor), *others = map(tap, range(least))
        with task.loop(rows) as row:
            offset = task.word("source.2") * row
            for chunk in task.chunks(columns):
                value = chunk.load(first.at(offset), element)
                total = task.variable(value if factor is None else value * factor)
                for start, weight in others:
                    accumulate(combine, total, chunk.load(start.at(offset), element), weight)
                if has_more:
                    with task.loop(task.pointer("counts", inner).load("i64"), least) as number:
                        start, weight = tap(number)
                        accumulate(combine, total, chunk.load(start.at(offset), element), weight)
                sums.at(row * pitch + chunk.start, element).store(total.value)
        task.run_epilogue(sums, pitch * task.itemsize, patch)
    return task.compile()
