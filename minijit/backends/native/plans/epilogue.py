"""The pointwise operators that follow a product or a window: bias, residual, activation.

A kernel leaves a block of raw sums in its scratch memory, and calls the epilogue's code, which
takes them from the cache to the result. So the kernels are compiled once, whatever follows them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from minijit.backends.native.llvm.assembler import Operand, Term
from minijit.backends.native.llvm.vector_math import call
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Plan, strided_fields
from minijit.backends.native.plans.tasks import ELEMENTS, Compiled, Task
from minijit.backends.native.plans.views import View, require
from minijit.dtypes import DType


def _gelu_tanh(y: Term) -> Term:
    inner = (y * y).times_plus(0.044715, 1) * y * math.sqrt(2 / math.pi)
    return y * 0.5 * (call("tanh", inner) + 1)


def _hard_gate(y: Term) -> Term:
    return (y + 3).at_least(0).at_most(6)


# Each takes the value so far, then its operands.
FORMULAS: dict[str, Callable[..., Term]] = {
    "add": lambda y, other: y + other,
    "sub": lambda y, other: y - other,
    "subtract_from": lambda y, other: other - y,
    "divide": lambda y, other: other / y,
    "mul": lambda y, other: y * other,
    "div": lambda y, other: y / other,
    "masked_fill": lambda y, mask, value: mask.choose(value, y),
    "attend_where": lambda y, mask: y + mask.choose(y.like(0), -math.inf),
    "neg": lambda y: -y,
    "abs": abs,
    "square": lambda y: y * y,
    "cube": lambda y: y * y * y,
    "sqrt": lambda y: y.apply("sqrt"),
    "rsqrt": lambda y: 1 / y.apply("sqrt"),
    "exp": lambda y: call("exp", y),
    "log": lambda y: call("log", y),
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


def step(name: str, *operands: View | Pending | float) -> Step:
    return Step(name, tuple(settled(as_view(each)) for each in operands))


class Pending(NamedTuple):
    """A result whose work is not yet in the plan, so that steps can still be added to it."""

    dtype: DType
    shape: tuple[int, ...]
    order: tuple[int, ...]  # of its dimensions, as the program sees them
    make: Callable[[Sequence[Step]], View]
    steps: tuple[Step, ...] = ()

    def then(self, name: str, *operands: View | Pending | float) -> Pending:
        return self._replace(steps=(*self.steps, step(name, *operands)))


def settled(value: Any) -> Any:
    """Put a pending result's work in the plan. Do that only once for each."""
    return value.make(value.steps).seen_in(value.order) if isinstance(value, Pending) else value


def as_view(operand: View | Pending | float) -> View | Pending:
    if isinstance(operand, View | Pending):
        return operand
    require(isinstance(operand, int | float))
    return View.of(np.array(operand, np.float64))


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
                require(operand.dtype.kind == "f" and not operand.rank)
            views.append(operand.expanded(result.shape))
    return Ending(tuple((name, len(operands)) for name, operands in steps), tuple(views))


def finish(task: Task, sums: Term, stride: Operand, *place: Operand) -> None:
    """Call the epilogue in the field `ending` on a block of sums whose rows are `stride` apart.

    `place` is the outer and inner index, the first row, the rows, the first column, the columns.
    """
    record = task.word("ending", "ptr")
    task.call("void", record.load("ptr"), record, sums, stride, *place)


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
