"""Fuses pointwise operators into the heavy operator before them, as its epilogue.

A planner gives a `Pending` result, to which the operators that follow add their formulas. Only when
something needs its elements is it settled: the formulas become one `Expr`, and the heavy kernel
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
from minijit.backends.native.loops.form.expressions import Expr, parameter
from minijit.backends.native.plans import copying
from minijit.backends.native.plans.plan import Blocks, Field, Plan, cut, wanted_tasks
from minijit.backends.native.plans.views import Ints, View, blocks, broadcast_shape, merged, require
from minijit.dtypes import DType

Heavy: TypeAlias = "Callable[[Pending], View]"  # adds the heavy kernel that gives this result
Tree: TypeAlias = "Application | View | Heavy"

_LOOPS = 4  # of the kernel
_WORK_PER_OPERATION = 3
_FINER = 8  # so many more tasks than are wanted, so that a task is one patch unless they are tiny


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
    place: View | None = None  # a part of a `cat`, which may as well hold the result

    def then(self, formula: Callable[..., Expr], *operands: View | float) -> Pending:
        """Apply `formula` to this and to numbers or tensors of its dtype, which broadcast to it."""
        views = [each if isinstance(each, View) else View.of(np.array(each)) for each in operands]
        require(all(v.dtype == self.dtype or (v.dtype.kind in "fi" and not v.rank) for v in views))

        def promoted(*elements: Expr) -> Expr:
            return formula(*(each.to(self.dtype) for each in elements))

        return self._replace(tree=Application(promoted, [self.tree, *views]), depth=self.depth + 1)

    def settle(self, into: View | None = None) -> View:
        """Put the work in the plan, and give the result. Do that only once.

        A chain that follows no heavy kernel may be stored `into` a view, even one that it reads.
        """
        if not isinstance(self.source, View):
            return self.source(self).seen_in(self.order)
        return run_alone(self, self.source.expanded(self.shape), into).seen_in(self.order)

    def place_for(self, memory_order: Ints) -> View | None:
        """The `place` on offer, which has its dimension 1 last, if that is the wanted order."""
        return self.place if [*memory_order] == [0, *range(2, len(self.shape)), 1] else None

    def output(self, memory_order: Ints | None = None, into: View | None = None) -> Output:
        """Allocate the result, and flatten the tree into an epilogue that stores it."""
        views = [into or self.plan.temporary(self.shape, memory_order, dtype=self.dtype)]
        require(views[0].shape == self.shape)
        raw = self.source.dtype if isinstance(self.source, View) else self.plan.dtype
        return Output(_flattened(self.tree, {id(self.source): parameter(0, raw)}, views), views)


def _flattened(tree: Tree, done: dict[int, Expr], views: list[View]) -> Expr:
    """A tree's expression. Each new view in it joins `views`, and is the parameter of its place."""
    if id(tree) in done:
        return done[id(tree)]
    if isinstance(tree, View):
        done[id(tree)] = parameter(len(views), tree.dtype)
        views.append(tree.expanded(views[0].shape))
    elif isinstance(tree, Application):
        done[id(tree)] = tree.formula(*(_flattened(each, done, views) for each in tree.operands))
    return done[id(tree)]


def pending(plan: Plan, shape: Ints, order: Ints, heavy: Heavy) -> Pending:
    """The result of a heavy kernel."""
    return Pending(plan, plan.dtype, tuple(shape), tuple(order), heavy, heavy)


def start(plan: Plan, source: View | Pending) -> Pending:
    """Start a chain of formulas from a tensor of the plan's dtype, or go on with a pending one."""
    require(source.dtype == plan.dtype)
    if isinstance(source, Pending):
        return source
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
    trees = [each.tree if isinstance(each, Pending) else each for each in given]
    order = tuple(range(len(shape)))
    depth = max((each.depth for each in given if isinstance(each, Pending)), default=0) + 1
    return Pending(plan, dtype, shape, order, source, Application(formula, trees), depth)


def settled(value: Any) -> Any:
    return value.settle() if isinstance(value, Pending) else value


class Output(NamedTuple):
    """A result and the operands of its epilogue, all in one shape.

    Kernels want that to be (outer, inner, rows, columns), with the columns side by side in memory.
    """

    value: Expr  # parameter 0 is the raw result, and each other is that one of `views`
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

    def record(self, plan: Plan, in_place: bool = False) -> View:
        """Write down the epilogue, for the kernel of the next step to call."""
        varies = True, *(each.strides[-1] != 0 for each in self.views[1:])
        views = {f"view{number}": view for number, view in enumerate(self.views)}
        lanes = plan.lanes_for(self.result.shape[-1])
        kernel = kernels.epilogue(plan.dtype, self.value, varies, in_place, lanes)
        return plan.record(kernel, **views)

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
        patches = cut(count, _FINER * wanted_tasks(work))
        plan.run(
            kernel,
            patches.number,
            work,
            epilogue=self.record(plan),
            scratch=plan.scratch(rows.size * columns.size),
            patches=patches,
            inner=inner,
            rows=rows,
            columns=columns,
            **fields,
        )


def run_alone(chain: Pending, source: View, into: View | None = None) -> View:
    """Add steps that run an epilogue on `source`, in the order of the result's memory."""
    output = chain.output(source.memory_order, into or chain.place_for(source.memory_order))
    return run_output(chain.plan, source, output)


def run_output(plan: Plan, source: View, output: Output) -> View:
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
    outer, inner, rows, columns = shape[extra:]
    cost = output.value.cost + 4 * len(output.views)  # and its loads and stores
    work = outer * inner * rows * columns * cost * _WORK_PER_OPERATION
    parts = blocks(wanted_tasks(work), outer * inner)
    cuts = cut(rows, parts), cut(columns, blocks(parts, rows), plan.lanes)
    for place in np.ndindex(*shape[:extra]):
        source, *moved = (
            view.strided(shape[extra:], strides[extra:], sum(map(int.__mul__, place, strides)))
            for view, strides in zip(views, zip(*(strides for _, strides in loops)))
        )
        Output(output.value, moved).run(plan, kernels.pointwise(), work, *cuts, source=source)
    return output.result
