"""Fuses pointwise operators into the heavy operator before them, as its epilogue.

A planner gives a `Pending` result, to which the operators that follow add their formulas. Only when
something needs its elements is it `settled`: the formulas become one `Expr`, and the heavy kernel
enters the plan with that as its epilogue. A chain that follows no heavy operator gets a step of
its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minijit.backends.native.kernels import epilogue as kernels
from minijit.backends.native.kernels.task import Compiled
from minijit.backends.native.llvm.cores import thread_count
from minijit.backends.native.loops.form.expressions import Expr, parameter
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Blocks, Field, Plan, cut, wanted_tasks
from minijit.backends.native.plans.runner import ALIGNMENT
from minijit.backends.native.plans.views import (
    Ints,
    View,
    blocks,
    broadcast_shape,
    merged,
    require,
    round_up,
)
from minijit.dtypes import DType

Heavy: TypeAlias = "Callable[[Epilogue], View]"  # adds a heavy kernel to the plan
Tree: TypeAlias = "Application | View | Heavy"

_LOOPS = 4  # of the kernel
_WORK_PER_OPERATION = 3


class Application(NamedTuple):
    """A formula, applied to the elements of its operands."""

    formula: Callable[..., Expr]
    operands: Sequence[Tree]


class Pending(NamedTuple):
    """A result whose work is not yet in the plan, so that formulas can still be added to it."""

    plan: Plan
    dtype: DType
    shape: tuple[int, ...]
    order: tuple[int, ...]  # of its dimensions, as the program sees them
    source: View | Heavy  # the leaf of `tree` that the epilogue takes as the raw result
    tree: Tree
    depth: int = 0  # of the tree

    def then(self, formula: Callable[..., Expr], *operands: View | float) -> Pending:
        """Apply `formula` to this and to numbers or tensors of its dtype, which broadcast to it."""
        views = [each if isinstance(each, View) else View.of(np.array(each)) for each in operands]
        require(all(v.dtype == self.dtype or (v.dtype.kind in "fi" and not v.rank) for v in views))
        tree = Application(
            lambda *xs: formula(*(x.to(self.dtype) for x in xs)), [self.tree, *views]
        )
        return self._replace(tree=tree, depth=self.depth + 1)


def pending(plan: Plan, shape: Ints, order: Ints, heavy: Heavy) -> Pending:
    """The result of a heavy kernel."""
    return Pending(plan, plan.dtype, tuple(shape), tuple(order), heavy, heavy)


def start(plan: Plan, source: View) -> Pending:
    """Start a chain of formulas from a tensor of the plan's dtype."""
    require(source.dtype == plan.dtype)
    return Pending(plan, source.dtype, source.shape, source.order, source, source)


def combine(
    plan: Plan, dtype: DType, formula: Callable[..., Expr], *operands: View | Pending
) -> Pending:
    """Apply `formula` to any operands. It continues one heavy kernel's epilogue, if it can."""
    shape = broadcast_shape(*(each.shape for each in operands))
    # An operand that is broadcast would be computed again for each copy.
    given = [each if each.shape == shape else settled(each) for each in operands]
    sources = [each.source if isinstance(each, Pending) else each for each in given]

    def suitability(source: View | Heavy) -> tuple[bool, ...]:
        if isinstance(source, View):
            return False, source.shape == shape, source.dtype == plan.dtype
        return (True,)

    source = max(sources, key=suitability)
    for place, own in enumerate(sources):
        if own is not source and not isinstance(own, View):
            given[place] = settled(given[place])
    tree = Application(
        formula, [each.tree if isinstance(each, Pending) else each for each in given]
    )
    depth = max((each.depth for each in given if isinstance(each, Pending)), default=0) + 1
    return Pending(plan, dtype, shape, tuple(range(len(shape))), source, tree, depth)


def settled(value: Any, into: View | None = None) -> Any:
    """Put a pending result's work in the plan, and give its view. Do that once for each.

    A chain that follows no heavy kernel may be stored `into` a view, even one of its operands.
    """
    if not isinstance(value, Pending):
        return value
    epilogue = _flattened(value)
    if not isinstance(value.source, View):
        return value.source(epilogue).seen_in(value.order)
    source = value.source.expanded(value.shape)
    result = into or value.plan.temporary(value.shape, source.memory_order, dtype=value.dtype)
    require(result.shape == value.shape)
    _run_alone(value.plan, source, epilogue.output(result))
    return result.seen_in(value.order)


class Epilogue(NamedTuple):
    """An expression whose parameter 0 is a raw result, and whose others are the `operands`."""

    value: Expr
    operands: Sequence[View]

    def output(self, result: View) -> Output:
        return Output(
            self.value, [result, *(each.expanded(result.shape) for each in self.operands)]
        )


def _flattened(value: Pending) -> Epilogue:
    source, operands = value.source, list[View]()
    raw = parameter(0, source.dtype if isinstance(source, View) else value.plan.dtype)
    done = {id(source): raw}

    def visit(tree: Tree) -> Expr:
        if id(tree) not in done:
            if isinstance(tree, Application):
                done[id(tree)] = tree.formula(*map(visit, tree.operands))
            else:
                assert isinstance(tree, View)
                operands.append(tree)
                done[id(tree)] = parameter(len(operands), tree.dtype)
        return done[id(tree)]

    return Epilogue(visit(value.tree), operands)


class Output(NamedTuple):
    """A result and the operands of its epilogue, all in one shape.

    Kernels want that to be (outer, inner, rows, columns), with the columns side by side in memory.
    """

    value: Expr
    views: Sequence[View]  # the result first

    @property
    def result(self) -> View:
        return self.views[0]

    def map(self, change: Callable[[View], View]) -> Output:
        return Output(self.value, [change(each) for each in self.views])

    def permuted(self, *dims: int) -> Output:
        return self.map(lambda view: view.permuted(*dims))

    def can_reshape(self, *shape: int) -> bool:
        return all(each.try_reshaped(*shape) for each in self.views)

    def reshaped(self, plan: Plan, *shape: int) -> Output:
        """Give all views this shape. Operands that cannot then be read by rows are copied."""
        views = [self.result.reshaped(*shape)]
        for operand in self.views[1:]:
            view = operand.try_reshaped(*shape)
            if view is None or not (view.runs_along(-1) or view.strides[-1] == 0):
                view = copying.copied(plan, operand).reshaped(*shape)
            views.append(view)
        return Output(self.value, views)

    def run(
        self,
        plan: Plan,
        kernel: Compiled,
        work: int,
        rows: Blocks,
        columns: Blocks,
        **fields: Field,
    ) -> None:
        """Add a step whose kernel computes the result in patches, and runs the epilogue."""
        outer, inner = self.result.shape[:2]
        count = outer * inner * rows.number * columns.number
        patches = cut(count, wanted_tasks(work))
        varies = True, *(each.strides[-1] != 0 for each in self.views[1:])
        views = {f"view{number}": view for number, view in enumerate(self.views)}
        plan.run(
            kernel,
            patches.number if ("patches", "size") in kernel.words else count,
            work,
            epilogue=plan.record(kernels.epilogue(plan.dtype, self.value, varies), **views),
            scratch=plan.temporary((thread_count(), round_up(rows.size * columns.size, ALIGNMENT))),
            patches=patches,
            inner=inner,
            rows=rows,
            columns=columns,
            **fields,
        )


def _run_alone(plan: Plan, source: View, output: Output) -> None:
    """Add steps that run an epilogue on `source`, in the order of the result's memory."""
    order = output.result.memory_order
    source, result, *operands = (each.permuted(*order) for each in (source, *output.views))
    long_dims = [dim for dim, size in enumerate(result.shape) if size > 1]
    if long_dims:
        last = long_dims[-1]
        source = source if source.runs_along(last) else copying.copied(plan, source)
        operands = [
            each if each.runs_along(last) or not each.strides[last] else copying.copied(plan, each)
            for each in operands
        ]
    views = [source, result, *operands]
    loops = merged(result.shape, [each.strides for each in views])
    if not long_dims or not result.runs_along(long_dims[-1]):
        loops.append((1, tuple(each.dtype.itemsize for each in views)))
    loops[:0] = [(1, (0,) * len(views))] * (_LOOPS - len(loops))
    shape, extra = [size for size, _ in loops], len(loops) - _LOOPS
    require(math.prod(shape[:extra]) <= 256)
    for place in np.ndindex(*shape[:extra]):
        source, *moved = (
            view.strided(shape[extra:], strides[extra:], sum(map(int.__mul__, place, strides)))
            for view, strides in zip(views, zip(*(strides for _, strides in loops)))
        )
        _run_loops(plan, source, Output(output.value, moved))


def _run_loops(plan: Plan, source: View, output: Output) -> None:
    outer, inner, rows, columns = source.shape
    work = source.size * _WORK_PER_OPERATION * (min(output.value.cost, 40) + 4 * len(output.views))
    parts = blocks(wanted_tasks(work), outer * inner)
    by_columns = cut(columns, blocks(parts, rows), plan.lanes)
    output.run(plan, kernels.pointwise(), work, cut(rows, parts), by_columns, source=source)
