"""Pointwise operators: which have a formula, and plans for those that follow no heavy operator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from minijit import types
from minijit.backends.native.plans import copying, epilogue
from minijit.backends.native.plans.epilogue import Ending, Pending, Step, settled
from minijit.backends.native.plans.plan import (
    Plan,
    block_fields,
    block_size,
    strided_fields,
    wanted_tasks,
)
from minijit.backends.native.plans.tasks import Compiled, Task
from minijit.backends.native.plans.views import (
    View,
    blocks,
    broadcast_shape,
    dense_strides,
    merged,
    require,
)
from minijit.dtypes import DType
from minijit.ir import Node, Value
from minijit.ir.primitives import kinds
from minijit.operators.layouts import like_first

_UNARY = kinds(
    "aten", "neg abs sqrt rsqrt exp log tanh sigmoid relu relu6 silu hardsigmoid hardswish"
)
_SWAPPED = {"add": "add", "mul": "mul", "sub": "subtract_from", "div": "divide"}
_POWERS = {2: "square", 3: "cube"}
_MOST_STEPS = 12
_LOOPS = 4
_WORK_PER_STEP = 12


def formula(node: Node) -> tuple[str, list[Value | float]] | None:
    """The name in `epilogue.FORMULAS` and the operands of a node, if it has them."""
    name = node.kind.removeprefix("aten::").removesuffix("_")
    if not node.inputs or not isinstance(node.inputs[0].type, types.TensorType):
        return None
    first, *rest = node.inputs
    options: list[Any] = [each.constant if each.is_constant else each for each in rest]
    if f"aten::{name}" in _UNARY and not rest:
        return name, [first]
    if name in (*_SWAPPED, "rsub"):
        is_plain = [each.constant for each in rest[1:]] == [1] * (name not in ("mul", "div"))
        return (name.replace("rsub", "subtract_from"), [first, rest[0]]) if is_plain else None
    if name == "masked_fill" and _are_tame(options[1:]):
        return name, [first, *rest]
    if name == "gelu" and options in (["none"], ["tanh"]):
        return ("gelu" if options == ["none"] else "gelu_tanh"), [first]
    if name in ("clamp", "clamp_min", "hardtanh"):
        widest = (-math.inf, math.inf)
        bounds = [most if own is None else own for own, most in zip([*options, None], widest)]
        fits = _are_tame(bounds) and bounds[0] <= bounds[1] and tuple(bounds) != widest
        return ("hardtanh", [first, *bounds]) if fits else None
    if name == "leaky_relu" and _are_tame(options):
        return name, [first, *options]
    if name == "pow" and _are_tame(options) and options[0] in _POWERS:
        return _POWERS[options[0]], [first]
    return None


def _are_tame(options: list[Any]) -> bool:
    """Whether each is a number that float32 can take without an error."""
    return all(type(each) in (int, float) and not 3e38 < abs(each) < math.inf for each in options)


def is_mask(value: Value, node: Node) -> bool:
    return node.kind.startswith("aten::masked_fill") and node.inputs.index(value) == 1


def apply(plan: Plan, name: str, *operands: Any) -> Pending:
    """Add a step to a pending operand if one has the result's shape, or else start afresh."""
    operands = tuple(map(epilogue.as_view, operands))
    shape = broadcast_shape(*(each.shape for each in operands))

    def suitability(operand: View | Pending) -> tuple[bool, ...]:
        return operand.dtype == plan.dtype, operand.shape == shape, isinstance(operand, Pending)

    order = _seen_order(operands)
    if name in _SWAPPED and suitability(operands[1]) > suitability(operands[0]):
        name, operands = _SWAPPED[name], operands[::-1]
    first, *others = operands
    if not isinstance(first, Pending) or first.shape != shape or len(first.steps) >= _MOST_STEPS:
        first = start(plan, settled(first).expanded(shape))
    return first.then(name, *others)._replace(order=order)


def glu(plan: Plan, source: View, dim: int) -> Pending:
    require(-source.rank <= dim < source.rank and source.shape[dim] % 2 == 0)
    size = source.shape[dim] // 2
    values, gates = (source.narrowed(dim, first, size) for first in (0, size))
    return start(plan, values).then("gated", gates)._replace(order=source.order)


def prelu(plan: Plan, source: View, slopes: View) -> Pending:
    require(slopes.dtype == plan.dtype and slopes.shape in ((), (1,), source.shape[1:2]))
    shape = [slopes.size, *[1] * (source.rank - 2)] if slopes.size > 1 else []
    return start(plan, source).then("leaky_relu", slopes.reshaped(*shape))


def _seen_order(operands: Sequence[View | Pending]) -> tuple[int, ...]:
    """The layout of a ufunc's result. numpy's iterator reads no element to choose it."""
    models = []
    for each in operands:
        if isinstance(each, View):
            strides = each.seen or each.strides
        else:
            strides = dense_strides(each.shape, 1, each.order)
        shape = [min(size, 2) for size in each.shape]
        models.append(np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), shape, strides))
    return View.of(like_first(np.nditer([*models, None]).operands[-1], models[0])).order


def start(plan: Plan, source: View) -> Pending:
    return Pending(source.dtype, source.shape, source.order, partial(run, plan, source))


def run(plan: Plan, source: View, steps: Sequence[Step], into: View | None = None) -> View:
    """Take the steps from `source`. The result may be put `into` it, or into an operand."""
    result = into or plan.temporary(source.shape, source.memory_order)
    require(source.dtype == plan.dtype and source.shape == result.shape)
    ending = epilogue.ending(plan, steps, result)
    turned = [each.permuted(*result.memory_order) for each in (source, *ending.views)]
    inner = max((dim for dim, size in enumerate(turned[0].shape) if size > 1), default=None)
    for number, view in enumerate(turned):
        is_even = inner is None or view.runs_along(inner) or (number and not view.strides[inner])
        if number != 1 and not is_even:
            turned[number] = copying.copied(plan, view)
    loops = merged(turned[0].shape, [each.strides for each in turned])
    if not loops or loops[-1][1][1] != plan.dtype.itemsize:
        loops.append((1, (plan.dtype.itemsize,) * len(turned)))
    loops[:0] = [(1, (0,) * len(turned))] * (_LOOPS - len(loops))
    shape, extra = [size for size, _ in loops], len(loops) - _LOOPS
    require(math.prod(shape[:extra]) <= 256)
    for place in np.ndindex(*shape[:extra]):
        source, *views = (
            view.strided(shape[extra:], strides[extra:], sum(map(int.__mul__, place, strides)))
            for view, strides in zip(turned, zip(*(strides for _, strides in loops)))
        )
        _run_loops(plan, source, Ending(ending.names, tuple(views)))
    return result


def _run_loops(plan: Plan, source: View, ending: Ending) -> None:
    outer, inner, rows, columns = source.shape
    work = source.size * _WORK_PER_STEP * (len(ending.names) + 1)
    parts = blocks(wanted_tasks(work), outer * inner)
    height = block_size(rows, parts)
    width = block_size(columns, blocks(parts, rows), plan.lanes)
    count = outer * inner * blocks(rows, height) * blocks(columns, width)
    size = block_size(count, wanted_tasks(work))
    plan.run(
        _task(plan.dtype),
        blocks(count, size),
        work,
        **strided_fields("source", source),
        **block_fields("pieces", count, size),
        **block_fields("rows", rows, height),
        **block_fields("columns", columns, width),
        ending=ending.record(plan),
        inner=inner,
    )


@cache
def _task(dtype: DType) -> Compiled:
    task = Task("pointwise", dtype)
    first, count = task.block(task.parameters[1], "pieces")
    with task.loop(first + count, first) as piece:
        outer, inner, *place = task.position(piece, "inner", "rows_blocks", "columns_blocks")
        (top, rows), (left, columns) = task.block(place[0], "rows"), task.block(place[1], "columns")
        source = task.pointer("source", outer, inner, top, left)
        epilogue.finish(task, source, task.word("source_2"), outer, inner, top, rows, left, columns)
    return task.compile()
