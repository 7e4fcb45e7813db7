"""Matrix products that pack nothing: for few rows times weights that may change, or few columns.

Where the right factor is dense along the depth, each result is a dot product. Where it is dense
along its rows, each row of results is a weighted sum of those.
"""

from __future__ import annotations

from functools import cache

from minijit.backends.native.llvm.assembler import Term
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.plans import epilogue
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Task
from minijit.backends.native.plans.views import View, blocks, round_up
from minijit.dtypes import DType

_ROWS, _COLUMNS = 2, 4  # of a tile
_MOST_ROWS, _MOST_COLUMNS = 32, 256
_AT_ONCE = 8  # rows that are weighted
_RUN = 4096  # short runs keep a long sum accurate


def cost(plan: Plan, rows: int, depth: int, columns: int) -> int:
    tiles = round_up(max(rows, 3), _ROWS) * round_up(columns, _COLUMNS)
    return tiles * (depth * 5 // 4 + 8 * plan.lanes)


def multiply(plan: Plan, left: View, right: View, ending: epilogue.Ending) -> None:
    """`left` is (outer, inner, rows, depth), and `right` is (outer, inner, depth, columns)."""
    (outer, inner, rows, depth), columns = left.shape, right.shape[-1]
    work = outer * inner * cost(plan, rows, depth, columns)
    parts = blocks(wanted_tasks(work), outer * inner)
    is_dots = left.runs_along(3) and right.runs_along(2)
    height = block_size(rows, 1, _ROWS, _MOST_ROWS)
    if is_dots:
        width = block_size(columns, blocks(parts, blocks(rows, height)), _COLUMNS, _MOST_COLUMNS)
    else:  # long strips stream best
        width = block_size(columns, min(parts, thread_count()), plan.lanes, 8 * _MOST_COLUMNS)
    plan.run(
        _task(plan.dtype, is_dots),
        outer * inner * blocks(rows, height) * blocks(columns, width),
        work,
        **strided_fields("left", left),
        **strided_fields("right", right.expanded((outer, inner, depth, columns)).transposed()),
        **block_fields("rows", rows, height),
        **block_fields("columns", columns, width),
        **plan.scratch(height * width),
        ending=ending.record(plan),
        inner=inner,
        depth=depth,
    )


@cache
def _task(dtype: DType, is_dots: bool) -> Compiled:
    task = Task("dots" if is_dots else "weighted_rows", dtype)
    _, index, seat = task.parameters
    outer, inner, *place = task.position(index, "inner", "rows_blocks", "columns_blocks")
    (top, rows), (left, columns) = task.block(place[0], "rows"), task.block(place[1], "columns")
    sums, stride = task.pointer("scratch", seat), task.word("block_columns") * task.itemsize
    factors = task.pointer("left", outer, inner, top), task.pointer("right", outer, inner, left)
    (_dots if is_dots else _weighted_rows)(task, *factors, sums, rows, columns)
    epilogue.finish(task, sums, stride, outer, inner, top, rows, left, columns)
    return task.compile()


def _weighted_rows(
    task: Task, left: Term, right: Term, sums: Term, rows: Term, columns: Term
) -> None:
    depth, element, pitch = task.word("depth"), task.element, task.word("block_columns")
    with task.loop(rows * pitch, step=task.lanes) as index:
        sums.at(index, element).store(task.constant(0, task.vector))
    whole = depth & -_AT_ONCE
    for count, first, last in ((_AT_ONCE, 0, whole), (1, whole, depth)):
        with task.loop(last, first, count) as k, task.loop(rows) as row:
            start = left.at(row * task.word("left_2"))
            weights = [
                start.at((k + n) * task.word("left_3")).load(element).splat(task.lanes)
                for n in range(count)
            ]
            lines = [right.at((k + n) * task.word("right_3")) for n in range(count)]
            for span in task.spans(columns):
                total = span.load(lines[0], element) * weights[0]
                for weight, line in zip(weights[1:], lines[1:]):
                    total = span.load(line, element).times_plus(weight, total)
                at = sums.at(row * pitch + span.start, element)
                at.store(at.load(task.vector) + total)


def _dots(task: Task, left: Term, right: Term, sums: Term, rows: Term, columns: Term) -> None:
    element, pitch = task.element, task.word("block_columns")

    def lines(start: Term, stride: str, count: Term, first: Term, size: int) -> list[Term]:
        return [start.at((first + n).at_most(count - 1) * task.word(stride)) for n in range(size)]

    with (
        task.loop(task.word("depth"), step=_RUN) as k,
        task.loop(columns, step=_COLUMNS) as column,
        task.loop(rows, step=_ROWS) as row,
    ):
        factors = (
            lines(left, "left_2", rows, row, _ROWS),
            lines(right, "right_2", columns, column, _COLUMNS),
        )
        totals = [[task.variable(0, task.vector) for _ in range(_COLUMNS)] for _ in range(_ROWS)]
        for span in task.spans((task.word("depth") - k).at_most(_RUN)):
            ours, theirs = ([span.load(at.at(k, element), element) for at in f] for f in factors)
            for factor, row_totals in zip(ours, totals):
                for other, total in zip(theirs, row_totals):
                    total.value = factor.times_plus(other, total.value)
        for n, row_totals in enumerate(totals):
            at = sums.at((row + n) * pitch + column, element)
            new = _sums([total.value for total in row_totals])
            at.store((k > 0).choose(new + at.load(new.type), new))


def _sums(vectors: list[Term]) -> Term:
    """A lane for the sum of each."""
    count = len(vectors)
    while len(vectors) > 1 or vectors[0].lanes > count:
        pairs = list(zip(vectors[::2], vectors[1::2])) or [(vectors[0], vectors[0])]
        picks = range(vectors[0].lanes * min(len(vectors), 2))
        if vectors[0].lanes * len(vectors) == count:
            vectors = [first.shuffle(second, picks) for first, second in pairs]
        else:
            vectors = [a.shuffle(b, picks[::2]) + a.shuffle(b, picks[1::2]) for a, b in pairs]
    return vectors[0]
