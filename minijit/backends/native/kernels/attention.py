"""The kernel for `softmax(epilogue(query * scale @ key.mT)) @ value`, by blocks of scores.

A task takes a few vectors' worth of queries, one in each lane, and goes through the keys in blocks.
It keeps each query's largest score, its sum of weights and its weighted mean of the values so far,
and rescales them at each block: the online softmax of FlashAttention.

With queries in the lanes, the softmax never combines lanes, and keys and values are read an element
at a time where they lie. Only the queries and the result are transposed.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from minijit.backends.native.kernels.copying import transposed
from minijit.backends.native.kernels.task import Compiled, Patch, Task
from minijit.backends.native.llvm import vector_math
from minijit.backends.native.llvm.assembler import Local, Term
from minijit.dtypes import DType

KEYS = 96  # of a block, whose scores stay in the first cache
MOST_TILE_ROWS = 8


@cache
def attention(dtype: DType, vectors: int) -> Compiled:
    """Write the kernel for blocks of queries that fill so many vectors.

    The epilogue, if any, changes scores in place, with keys as rows and queries as columns. If it
    `skips`, each block but the last ignores the keys that come after all its queries. A query whose
    scores are all -inf gives 0 if `is_safe`, and otherwise NaN.
    """
    task = Task("attention", dtype)
    queries, scores, means = (_Panel(task, each, vectors) for each in ("panel", "scores", "means"))
    depth, size = task.word("depth"), task.word("size")
    scale = task.word("scale", "ptr").load("double").cast("fptrunc", task.element).splat(task.lanes)
    with task.share("patches") as index:
        outer, inner, block = task.position(index, "inner", "queries.number")
        first, count = task.block(block, "queries")
        queries.clear(depth)
        means.clear(size)
        for rows, mask, places in queries.squares("query", (outer, inner), first, count, depth):
            square = [at.load(task.vector, mask) * scale for at in rows]
            for at, line in zip(places, transposed(square, task.itemsize)):
                at.store(line)
        largest = [task.variable(float(np.finfo(dtype).min), task.vector) for _ in range(vectors)]
        totals = [task.variable(0, task.vector) for _ in range(vectors)]
        skips = task.word("skips").differs(0) & (first + count < task.word("queries.total"))
        seen = skips.choose((first + count).at_most(task.word("keys")), task.word("keys"))
        with task.loop(seen, step=KEYS) as top:
            keys = (seen - top).at_most(KEYS)
            key, value = (task.pointer(name, outer, inner, top) for name in ("key", "value"))
            for at, _, total in queries.times(key, "key.2", keys, "key.3", depth, scores):
                at.store(total)
            patch = Patch(outer, inner, top, keys, first, count)
            with task.when(task.word("epilogue", "ptr").differs(0)):
                task.run_epilogue(scores.start, task.constant(scores.pitch), patch)
            may_be_empty = task.word("is_safe").differs(0) | (top + keys < seen)
            kept = _weigh(scores, keys, largest, totals, may_be_empty)
            for at, n, total in scores.times(value, "value.3", size, "value.2", keys, means):
                at.store(at.load(task.vector).times_plus(kept[n], total))
        for rows, mask, places in means.squares("result", (outer, inner), first, count, size):
            lines = transposed([at.load(task.vector) for at in places], task.itemsize)
            # Backwards, since the lanes past the last query all go to its row.
            for at, line in reversed([*zip(rows, lines)]):
                at.store(line, mask)
    return task.compile()


class _Panel:
    """A thread's scratch matrix, which has a column for each query."""

    def __init__(self, task: Task, name: str, vectors: int) -> None:
        self.task, self.vectors = task, vectors
        self.start = task.pointer(name, task.parameters[2])
        self.pitch = vectors * task.lanes * task.itemsize

    def row(self, index: Term) -> list[Term]:
        start = self.start.at(index * self.pitch)
        return [start.at(n, self.task.vector) for n in range(self.vectors)]

    def clear(self, rows: Term) -> None:
        with self.task.loop(rows) as row:
            for at in self.row(row):
                at.store(self.task.constant(0, self.task.vector))

    def squares(
        self, name: str, lead: tuple[Term, Term], first: Term, count: Term, size: Term
    ) -> Iterator[tuple[list[Term], Term, list[Term]]]:
        """Loop over the squares of `count` rows of the view `name`, which are columns here.

        Gives the rows of a square there, the mask of their `size`, and its rows in this panel.
        """
        task, lanes = self.task, self.task.lanes
        with task.loop(count, step=lanes) as query, task.loop(size, step=lanes) as k:
            start = task.pointer(name, *lead, first).at(k, task.element)
            rows = [(query + n).at_most(count - 1) * task.word(f"{name}.2") for n in range(lanes)]
            own = self.start.at(k * self.pitch).at(query, task.element)
            places = [own.at(n * self.pitch) for n in range(lanes)]
            yield [*map(start.at, rows)], (size - k).at_most(lanes).first_lanes(lanes), places

    def times(
        self, left: Term, row_stride: str, rows: Term, stride: str, depth: Term, target: _Panel
    ) -> Iterator[tuple[Term, int, Term]]:
        """Multiply `left` by this panel, in tiles.

        Gives each vector of the product, after its place in `target` and its number in the row.
        """
        task, height = self.task, {1: MOST_TILE_ROWS, 2: 6}.get(self.vectors, 4)
        with task.loop(rows, step=height) as top:
            places = [(top + n).at_most(rows - 1) for n in range(height)]
            starts = [left.at(each * task.word(row_stride)) for each in places]
            totals = [[task.variable(0, task.vector) for _ in range(self.vectors)] for _ in starts]
            with task.loop(depth) as k:
                line = [at.load(task.vector) for at in self.row(k)]
                for start, row_totals in zip(starts, totals):
                    factor = start.at(k * task.word(stride)).load(task.element).splat(task.lanes)
                    for total, vector in zip(row_totals, line):
                        total.value = factor.times_plus(vector, total.value)
            for row, row_totals in enumerate(totals):
                for n, (at, total) in enumerate(zip(target.row(top + row), row_totals)):
                    yield at, n, total.value


def _weigh(
    scores: _Panel, keys: Term, largest: list[Local], totals: list[Local], may_be_empty: Term
) -> list[Term]:
    """Turn a block of scores into their shares of all the weight so far.

    Gives the share that is left to the earlier blocks. As the shares add up to 1, the mean cannot
    overflow where the values do not.
    """
    task, before = scores.task, [each.value for each in largest]
    with task.loop(keys) as key:
        for at, most in zip(scores.row(key), largest):
            most.value = most.value.at_least(at.load(task.vector))
    parts = [task.variable(0, task.vector) for _ in totals]
    with task.loop(keys) as key:
        for at, most, part in zip(scores.row(key), largest, parts):
            weight = vector_math.weight(at.load(task.vector) - most.value)
            at.store(weight)
            part.value += weight
    scales, kept = [], []
    for old, most, total, part in zip(before, largest, totals, parts):
        earlier = total.value * vector_math.call("exp", old - most.value)
        total.value = earlier + part.value
        is_empty = total.value.equals(0) & may_be_empty.splat(task.lanes)
        scales.append(1 / is_empty.choose(1, total.value))
        kept.append(earlier * scales[-1])
    with task.loop(keys) as key:
        for at, scale in zip(scores.row(key), scales):
            at.store(at.load(task.vector) * scale)
    return kept
