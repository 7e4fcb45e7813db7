"""How much work a nest is, and how that is cut into tasks for threads.

The cuts depend on the sizes alone, so results do not depend on the number of threads.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from minijit.backends.native.llvm.layout import WORD
from minijit.backends.native.loops.form.arithmetic import ceil_divide, clamp, maximum
from minijit.backends.native.loops.form.expressions import (
    COSTS,
    ONE,
    ZERO,
    Expr,
    apply,
    product,
    walk,
)
from minijit.backends.native.loops.form.statements import Code, Procedure, word

_TASK_WORK = 1 << 18  # in units of cost: some tens of microseconds
MOST_TASKS = 64
WHOLE_VECTORS = 64  # a multiple of every vector's length


def shares(
    code: Code, work: Expr, axes: Sequence[Expr], in_vectors: bool
) -> tuple[list[Expr], list[Expr]]:
    """How much of each axis a task takes, and into how many pieces that cuts it."""
    steps, counts = [code.let(axis.extent) for axis in axes], [code.let(1) for _ in axes]
    with code.when(work >= 2 * _TASK_WORK, is_rare=True):
        found = code.words([], spare=2)
        for axis, step, count in zip(axes, steps, counts):
            unit = WHOLE_VECTORS if in_vectors and axis is axes[-1] else 1
            code.call(_share, found, work, counts[0], axis.extent, unit)
            code.assign(step, word(found))
            code.assign(count, word(found, WORD))
    return steps, counts


@Procedure
def _share(code: Code, found: Expr, work: Expr, so_far: Expr, extent: Expr, unit: Expr) -> None:
    """Cut one axis. It aims at a power of two of tasks, which most thread counts divide."""
    most = clamp(apply("quotient", work, _TASK_WORK), 1, MOST_TASKS)
    tasks = apply("quotient", apply("shift_left", ONE, 63 - apply("leading_zeros", most)), so_far)
    step = code.let((ceil_divide(extent, tasks) + unit - 1) & -unit)
    code.assign(word(found), step)
    code.assign(word(found, WORD), maximum(ceil_divide(extent, step), 1))


def own_cost(parts: Iterable[Expr], axis: Expr) -> int:
    """The cost of one step of the loop over `axis`, with shared parts counted once."""
    inside = walk(parts, lambda part: axis in part.free and part.op != "polynomial")
    return sum(COSTS.get(part.op, 1) for part in inside if part is not axis)


def work_of(axes: Sequence[Expr], parts: Sequence[Expr]) -> Expr:
    work = product(axis.extent for axis in axes) * own_cost(parts, axes[-1]) if axes else ZERO
    for part in walk(parts, lambda part: part.reduces):
        if part.op == "reduce":
            axis, body = part.args
            turns = product(each.extent for each in (*part.free, axis))
            work += turns * max(own_cost([body], axis), 1)
    return work
