"""The kernel for layer and RMS normalisation of rows that fit the first cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term, vector
from minijit.dtypes import DType

MOST_ROWS = 32  # of a patch
MOST_COLUMNS = 8192  # a longer sum would be less accurate


@cache
def standardiser(dtype: DType, is_centred: bool) -> Compiled:
    """Give each row a mean square of 1, and a mean of 0 if it `is_centred`."""
    task = Task("standardise", dtype)
    element, lanes, columns = task.element, task.lanes, task.word("columns.total")
    eps = task.word("eps", "ptr").load("double").cast("fptrunc", element)
    raw, pitch = task.pointer("scratch", task.parameters[2]), task.word("columns.size")
    centres, scales = task.stack(element, MOST_ROWS), task.stack(element, MOST_ROWS)

    def rows() -> Iterator[tuple[Term, Term, Term]]:
        """Make a pass over all rows, so that the CPU can work on several sums at once."""
        with task.loop(patch.rows) as n:
            yield n, task.pointer("source", patch.top + n), centres.at(n, element).load(element)

    def mean(row: Term, centre: Term, term: Callable[[Term], Term], type: str) -> Term:
        """The mean of a `term` for each element's distance from the centre, summed as `type`."""
        sums, middle = task.variable(0, vector(type, lanes)), centre.splat(lanes)
        for chunk in task.chunks(columns):
            value = term(chunk.load(row, element) - middle)
            value = value if chunk.mask is None else chunk.mask.choose(value, 0)
            sums.value += value.cast("fpext", type)
        total = sums.value.fold(Term.__add__)
        return (total / columns.cast("sitofp", type)).cast("fptrunc", element)

    with task.share("patches") as index:
        patch = task.patch(index)
        with task.loop(patch.rows) as n:
            centres.at(n, element).store(task.constant(0, element))
        # Equal elements must be exactly their mean, for which a sum of float64s needs a correction.
        for _ in range(is_centred * (2 if element == "double" else 1)):
            for n, row, centre in rows():
                centres.at(n, element).store(centre + mean(row, centre, lambda x: x, "double"))
        for n, row, centre in rows():
            variance = mean(row, centre, lambda x: x * x, element)
            scales.at(n, element).store(1 / (variance + eps).apply("sqrt"))
        for n, row, centre in rows():
            middle, scale = centre.splat(lanes), scales.at(n, element).load(element).splat(lanes)
            for chunk in task.chunks(columns):
                chunk.store(raw.at(n * pitch, element), (chunk.load(row, element) - middle) * scale)
        task.run_epilogue(raw, pitch * task.itemsize, patch)
    return task.compile()
