"""The code of an epilogue: the pointwise operators that follow a product or a window.

A kernel leaves a patch of raw results in its scratch memory and calls the epilogue, which takes
them from the cache to the result. So the kernels are compiled once, whatever follows them.
"""

from __future__ import annotations

from functools import cache, lru_cache

from minijit.backends.native.kernels.task import Compiled, Patch, Task, element_of
from minijit.backends.native.llvm.assembler import Term, type_of
from minijit.backends.native.loops.codegen.expressions import operate
from minijit.backends.native.loops.form.expressions import Expr, parameters_of
from minijit.dtypes import BOOL, DType


@lru_cache(maxsize=256)
def epilogue(
    dtype: DType, value: Expr, varies: tuple[bool, ...], in_place: bool, lanes: int
) -> Compiled:
    """Store `value` in the view `view0`, or else `in_place` of the raw result.

    The value's parameter 0 is the raw result, and
    parameter `n` is an element of the view `view{n}`. `varies[n]` says whether that changes along a
    row. If so, its elements are side by side.
    """
    task = Task("epilogue", dtype, raw="ptr", stride="i64", **dict.fromkeys(Patch._fields, "i64"))
    task.lanes = lanes
    _, raw, stride, outer, inner, top, rows, left, columns = task.parameters
    parameters = parameters_of(value)
    with task.loop(rows) as row:
        place = outer, inner, top + row, left
        starts = [raw.at(row * stride)]
        starts += [task.pointer(f"view{number}", *place) for number in range(1, len(varies))]
        result = starts[0] if in_place else task.pointer("view0", *place)
        fixed = {
            each: _loaded(each, starts[each.detail].load(element_of(each.dtype))).splat(task.lanes)
            for each in parameters
            if not varies[each.detail]
        }
        for chunk in task.chunks(columns):
            known = fixed | {
                each: _loaded(each, chunk.load(starts[each.detail], element_of(each.dtype)))
                for each in parameters
                if varies[each.detail]
            }
            stored = _evaluate(task, value, known)
            chunk.store(result, stored.cast("zext", "i8") if value.dtype == BOOL else stored)
    return task.compile()


def _loaded(parameter: Expr, element: Term) -> Term:
    return element.differs(0) if parameter.dtype == BOOL else element


def _evaluate(task: Task, expr: Expr, known: dict[Expr, Term]) -> Term:
    if expr.op == "constant":
        return task.constant(expr.detail, type_of(expr.dtype, task.lanes))
    if expr not in known:
        known[expr] = operate(expr, [_evaluate(task, arg, known) for arg in expr.args])
    return known[expr]


@cache
def pointwise() -> Compiled:
    """Run an epilogue that follows no heavy operator: the view `source` is its raw result."""
    task = Task("pointwise", BOOL)  # it reads no element, so one serves every dtype
    with task.share("patches") as index:
        patch = task.patch(index)
        source = task.pointer("source", patch.outer, patch.inner, patch.top, patch.left)
        task.run_epilogue(source, task.word("source.2"), patch)
    return task.compile()
