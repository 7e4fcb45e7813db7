"""Matrix products that pack nothing: for few rows times weights that may change, or few columns.

Where the right factor is dense along the depth, each result is a dot product. Where it is dense
along its rows, each row of results is a weighted sum of those.
"""

from __future__ import annotations

from functools import cache, partial

from minijit.backends.native.kernels.task import Compiled, Task
from minijit.backends.native.llvm.assembler import Term
from minijit.dtypes import DType

_AT_ONCE = 8  # rows that are weighted
_RUN = 4096  # short runs keep a long sum accurate


def tile_shape(rows: int, columns: int) -> tuple[int, int]:
    """The rows and columns of dot products that are taken together."""
    return (2, 4) if rows > 1 else (1, 8 if columns >= 8 else 1)


@cache
def dots(dtype: DType, tile: tuple[int, int] | None) -> Compiled:
    """Write the kernel for dot products in tiles of this shape, or else for weighted rows."""
    task = Task("dots" if tile else "weighted_rows", dtype)
    sums = task.pointer("scratch", task.parameters[2])
    multiply = partial(_dot_products, tile) if tile else _weighted_rows
    with task.share("patches") as index:
        outer, inner, top, rows, left, columns = patch = task.patch(index)
        factors = task.pointer("left", outer, inner, top), task.pointer("right", outer, inner, left)
        multiply(task, *factors, sums, rows, columns)
        task.run_epilogue(sums, task.word("columns.size") * task.itemsize, patch)
    return task.compile()


def _weighted_rows(
    task: Task, left: Term, right: Term, sums: Term, rows: Term, columns: Term
) -> None:
    depth, element, pitch = task.word("depth"), task.element, task.word("columns.size")
    with task.loop(rows * pitch, step=task.lanes) as index:
        sums.at(index, element).store(task.constant(0, task.vector))
    whole = depth & -_AT_ONCE
    for count, first, last in ((_AT_ONCE, 0, whole), (1, whole, depth)):
        with task.loop(last, first, count) as k, task.loop(rows) as row:
            start = left.at(row * task.word("left.2"))
            weights = [
                start.at((k + n) * task.word("left.3")).load(element).splat(task.lanes)
                for n in range(count)
            ]
            lines = [right.at((k + n) * task.word("right.3")) for n in range(count)]
            for chunk in task.chunks(columns):
                total = chunk.load(lines[0], element) * weights[0]
                for weight, line in zip(weights[1:], lines[1:]):
                    total = chunk.load(line, element).times_plus(weight, total)
                at = sums.at(row * pitch + chunk.start, element)
                at.store(at.load(task.vector) + total)


def _dot_products(
    tile: tuple[int, int],
    task: Task,
    left: Term,
    right: Term,
    sums: Term,
    rows: Term,
    columns: Term,
) -> None:
    element, pitch, (height, width) = task.element, task.word("columns.size"), tile

    def lines(start: Term, stride: str, count: Term, first: Term, size: int) -> list[Term]:
        return [start.at((first + n).at_most(count - 1) * task.word(stride)) for n in range(size)]

    with (
        task.loop(task.word("depth"), step=_RUN) as k,
        task.loop(columns, step=width) as column,
        task.loop(rows, step=height) as row,
    ):
        factors = (
            lines(left, "left.2", rows, row, height),
            lines(right, "right.2", columns, column, width),
        )
        totals = [[task.variable(0, task.vector) for _ in range(width)] for _ in range(height)]
        for chunk in task.chunks((task.word("depth") - k).at_most(_RUN)):
            ours, theirs = ([chunk.load(at.at(k, element), element) for at in f] for f in factors)
            for factor, row_totals in zip(ours, totals):
                for other, total in zip(theirs, row_totals):
                    total.value = factor.times_plus(other, total.value)
        for n, row_totals in enumerate(totals):
            at = sums.at((row + n) * pitch + column, element)
            new = _sums([total.value for total in row_totals])
            at.store((k > 0).choose(new + at.load(new.type), new))


def _sums(vectors: list[Term]) -> Term:
    """Sum each of the vectors, into one lane of the result."""
    count = len(vectors)
    if count == 1:
        return vectors[0].fold(Term.__add__)
    while len(vectors) > 1 or vectors[0].lanes > count:
        pairs = list(zip(vectors[::2], vectors[1::2])) or [(vectors[0], vectors[0])]
        picks = range(vectors[0].lanes * min(len(vectors), 2))
        if vectors[0].lanes * len(vectors) == count:
            vectors = [first.shuffle(second, picks) for first, second in pairs]
        else:
            vectors = [a.shuffle(b, picks[::2]) + a.shuffle(b, picks[1::2]) for a, b in pairs]
    return vectors[0]
