"""A matrix product as dot products, where both factors are dense along the depth.

Nothing is packed, which suits few rows times weights that may change, and results of few columns.
"""

from __future__ import annotations

from functools import cache

from minijit.dtypes import DType
from minijit.executors.native.dense import epilogue
from minijit.executors.native.dense.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.executors.native.dense.tasks import Compiled, Task
from minijit.executors.native.dense.views import View, blocks, round_up
from minijit.executors.native.runtime.assembler import Term

_ROWS, _COLUMNS = 2, 4  # of a tile
_MOST_ROWS, _MOST_COLUMNS = 32, 256
_RUN = 4096  # short runs keep a long sum accurate


def cost(plan: Plan, rows: int, depth: int, columns: int) -> int:
    tiles = round_up(max(rows, 3), _ROWS) * round_up(columns, _COLUMNS)
    return tiles * (depth * 5 // 4 + 8 * plan.lanes)


def multiply(plan: Plan, left: View, right: View, ending: epilogue.Ending) -> None:
    """`left` is (outer, inner, rows, depth), and `right` is (outer, inner, depth, columns)."""
    (outer, inner, rows, depth), columns = left.shape, right.shape[-1]
    work = outer * inner * cost(plan, rows, depth, columns)
    parts = blocks(wanted_tasks(work), outer * inner)
    height = block_size(rows, 1, _ROWS, _MOST_ROWS)
    width = block_size(columns, blocks(parts, blocks(rows, height)), _COLUMNS, _MOST_COLUMNS)
    plan.run(
        _task(plan.dtype),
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
def _task(dtype: DType) -> Compiled:
    task = Task("dots", dtype)
    _, index, seat = task.parameters
    outer, inner, *place = task.position(index, "inner", "rows_blocks", "columns_blocks")
    (top, rows), (left, columns) = task.block(place[0], "rows"), task.block(place[1], "columns")
    sums, pitch, element = task.pointer("scratch", seat), task.word("block_columns"), task.element

    def lines(name: str, first: Term, count: Term, start: Term, size: int) -> list[Term]:
        numbers = [first + (start + n).at_most(count - 1) for n in range(size)]
        return [task.pointer(name, outer, inner, number) for number in numbers]

    with (
        task.loop(task.word("depth"), step=_RUN) as k,
        task.loop(columns, step=_COLUMNS) as column,
        task.loop(rows, step=_ROWS) as row,
    ):
        factors = (
            lines("left", top, rows, row, _ROWS),
            lines("right", left, columns, column, _COLUMNS),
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
    epilogue.finish(task, sums, pitch * task.itemsize, outer, inner, top, rows, left, columns)
    return task.compile()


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
