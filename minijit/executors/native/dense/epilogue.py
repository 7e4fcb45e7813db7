"""The pointwise operators that follow a product or a window: bias, residual, activation.

A kernel leaves a block of raw sums in its scratch memory, and calls the epilogue's code, which
takes them from the cache to the result. So the kernels are compiled once, whatever follows them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from minijit.dtypes import DType
from minijit.executors.native.dense import copying
from minijit.executors.native.dense.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.executors.native.dense.tasks import ELEMENTS, Compiled, Task
from minijit.executors.native.dense.views import Declined, Ints, View, blocks, require, scalar
from minijit.executors.native.runtime.assembler import Operand, Term
from minijit.executors.native.runtime.vector_math import call


def _gelu_tanh(y: Term) -> Term:
    inner = (y * y).times_plus(0.044715, 1) * y * math.sqrt(2 / math.pi)
    return y * 0.5 * (call("tanh", inner) + 1)


def _hard_gate(y: Term) -> Term:
    return (y + 3).at_least(0).at_most(6)


# Each takes the value so far, then its operands.
FORMULAS: dict[str, Callable[..., Term]] = {
    "add": lambda y, other: y + other,
    "sub": lambda y, other: y - other,
    "swapped_add": lambda y, other: other + y,
    "swapped_sub": lambda y, other: other - y,
    "swapped_mul": lambda y, other: other * y,
    "swapped_div": lambda y, other: other / y,
    "mul": lambda y, other: y * other,
    "div": lambda y, other: y / other,
    "masked_fill": lambda y, mask, value: mask.choose(value, y),
    "attend_where": lambda y, mask: y + mask.choose(y.like(0), -math.inf),
    "relu": lambda y: y.at_least(0),
    "relu6": lambda y: y.at_least(0).at_most(6),
    "hardtanh": lambda y, low, high: y.at_least(low).at_most(high),
    "leaky_relu": lambda y, slope: (y > 0).choose(y, y * slope),
    "hardsigmoid": lambda y: _hard_gate(y) / 6,
    "hardswish": lambda y: y * _hard_gate(y) / 6,
    "sigmoid": lambda y: call("sigmoid", y),
    "tanh": lambda y: call("tanh", y),
    "silu": lambda y: y * call("sigmoid", y),
    "gelu": lambda y: y * 0.5 * (call("erf", y * math.sqrt(0.5)) + 1),
    "gelu_tanh": _gelu_tanh,
    "add_gated": lambda y, gate, other: call("sigmoid", gate).times_plus(other, y),
    "gated": lambda y, gate: y * call("sigmoid", gate),
    "blend": lambda y, gate, other: call("sigmoid", gate).times_plus(other - y, y),
}
_MASKING = ("masked_fill", "attend_where")  # their first operand is bool


class Step(NamedTuple):
    name: str
    operands: tuple[View, ...] = ()


def step(name: str, *operands: View | float) -> Step:
    return Step(name, tuple(each if isinstance(each, View) else scalar(each) for each in operands))


class Ending(NamedTuple):
    """A result, and the operands that its steps read, all in one shape.

    Kernels want that to be (outer, inner, rows, columns), with the columns side by side in memory.
    """

    names: tuple[tuple[str, int], ...]  # each step's name and count of operands
    views: tuple[View, ...]  # the result first

    @property
    def result(self) -> View:
        return self.views[0]

    def map(self, change: Callable[[View], View]) -> Ending:
        return Ending(self.names, tuple(map(change, self.views)))

    def try_reshaped(self, *shape: int) -> Ending | None:
        views = [view for each in self.views if (view := each.try_reshaped(*shape))]
        return Ending(self.names, tuple(views)) if len(views) == len(self.views) else None

    def reshaped(self, plan: Plan, *shape: int) -> Ending:
        """Operands that cannot be read in that shape, a row at a time, are copied."""
        views = [self.result.reshaped(*shape)]
        for operand in self.views[1:]:
            view = operand.try_reshaped(*shape)
            if view is None or not (view.runs_along(-1) or view.strides[-1] == 0):
                view = copying.copied(plan, operand).reshaped(*shape)
            views.append(view)
        return Ending(self.names, tuple(views))

    def record(self, plan: Plan) -> View:
        """What `finish` needs. Make it just before the step that uses it."""
        kinds = tuple((each.dtype.char, each.strides[-1] != 0) for each in self.views[1:])
        fields: dict[str, Any] = {}
        for number, view in enumerate(self.views):
            fields.update(strided_fields(f"view{number}", view))
        return plan.record(_epilogue(plan.dtype, self.names, kinds), **fields)


def ending(plan: Plan, steps: Sequence[Step], result: View) -> Ending:
    views = [result]
    for name, operands in steps:
        for place, operand in enumerate(operands):
            if name in _MASKING and place == 0:
                require(operand.dtype.kind == "b")
            elif operand.dtype != plan.dtype:  # a number does not change a tensor's dtype
                require(operand.dtype.kind == "f" and not operand.rank and result.rank)
            views.append(operand.expanded(result.shape))
    plan.gain += len(steps) * (result.size * copying.WORK_PER_ELEMENT + 30_000)
    return Ending(tuple((name, len(operands)) for name, operands in steps), tuple(views))


def seen_order(steps: Sequence[Step], shape: Ints, own: tuple[int, ...]) -> tuple[int, ...]:
    """The layout of the result: in PyTorch, an operator's first operand decides it."""
    for name, operands in steps:
        if name.startswith("swapped_"):
            (first,) = operands
            spread = [
                dim for dim in range(first.rank) if first.shape[dim] > 1 and first.strides[dim]
            ]
            theirs = [dim + len(shape) - first.rank for dim in first.order if dim in spread]
            if theirs != [dim for dim in own if dim in theirs]:
                if len(theirs) < sum(size > 1 for size in shape) or first.rank < len(shape):
                    raise Declined
                own = first.order
    return own


def finish(task: Task, sums: Term, stride: Operand, *place: Operand) -> None:
    """Call the epilogue in the field `ending` on a block of sums whose rows are `stride` apart.

    `place` is the outer and inner index, the first row, the rows, the first column, the columns.
    """
    record = task.word("ending", "ptr")
    task.call("void", record.load("ptr"), record, sums, stride, *place)


def pointwise(plan: Plan, source: View, steps: Sequence[Step]) -> View:
    """Steps on their own, over a matrix whose rows are dense."""
    rows, columns = source.shape
    result = plan.temporary(source.shape)
    work = source.size * 40 * len(steps)
    size = block_size(rows, wanted_tasks(work))
    record = ending(plan, steps, result).reshaped(plan, 1, 1, rows, columns).record(plan)
    fields = {**strided_fields("source", source), **block_fields("rows", rows, size)}
    task = _pointwise_task(plan.dtype)
    plan.run(task, blocks(rows, size), work, ending=record, columns=columns, **fields)
    return result


@cache
def _pointwise_task(dtype: DType) -> Compiled:
    task = Task("pointwise", dtype)
    top, rows = task.block(task.parameters[1], "rows")
    source, columns = task.pointer("source", top), task.word("columns")
    finish(task, source, task.word("source_0"), 0, 0, top, rows, 0, columns)
    return task.compile()


@lru_cache(maxsize=256)
def _epilogue(
    dtype: DType, names: tuple[tuple[str, int], ...], kinds: tuple[tuple[str, bool], ...]
) -> Compiled:
    """`kinds` has each operand's dtype, and whether it varies along a row."""
    place = dict.fromkeys(("stride", "outer", "inner", "top", "rows", "left", "columns"), "i64")
    task = Task("epilogue", dtype, sums="ptr", **place)
    _, sums, stride, outer, inner, top, rows, left, columns = task.parameters
    with task.loop(rows) as row:
        result, *starts = (
            task.pointer(f"view{number}", outer, inner, top + row, left)
            for number in range(len(kinds) + 1)
        )
        fixed = {
            number: _usable(task, starts[number].load(ELEMENTS[char])).splat(task.lanes)
            for number, (char, varies) in enumerate(kinds)
            if not varies
        }
        for span in task.spans(columns):
            operands = [
                _usable(task, span.load(start, ELEMENTS[char])) if varies else fixed[number]
                for number, (start, (char, varies)) in enumerate(zip(starts, kinds))
            ]
            y = span.load(sums.at(row * stride), task.element)
            for name, count in names:
                y = FORMULAS[name](y, *operands[:count])
                del operands[:count]
            span.store(result, y)
    return task.compile()


def _usable(task: Task, operand: Term) -> Term:
    if operand.element == "i8":
        return operand.differs(0)
    return operand.cast("fptrunc" if operand.element == "double" else "fpext", task.element)
