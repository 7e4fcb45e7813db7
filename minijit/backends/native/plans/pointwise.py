"""Plans for pointwise operators, whose formulas come from the rules of loop nests.

A rule is run on stand-ins for its operands, each of whose elements is one `parameter`. The element
of its result is then the formula. So whatever a loop nest can compute element by element, by a
rule or a decomposition, can be an epilogue.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from minijit import types
from minijit.analysis.effects import Effects, has_trait
from minijit.analysis.tensors import is_inferred
from minijit.backends.native.loops import rules  # noqa: F401 - importing them declares them
from minijit.backends.native.loops.form.arithmetic import function
from minijit.backends.native.loops.form.expressions import (
    Expr,
    constant,
    parameter,
    replace,
    select,
    variable,
    walk,
)
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import apply_rule
from minijit.backends.native.loops.lowering.frame import Decisions, Frame
from minijit.backends.native.loops.lowering.values import NUMBER_DTYPES, UnsupportedError
from minijit.backends.native.plans.epilogue import Pending, combine, start
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.rearranging import by_kernel
from minijit.backends.native.plans.views import View, dense_strides, require
from minijit.dtypes import DType
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Graph, Node, Value
from minijit.registry import REGISTRY, Operator, Trait

LONGEST_CHAIN = 12  # operators in one epilogue, roughly
# A number that they take is passed as data, so that layers with different ones share their code.
_SCALINGS = ("aten::add", "aten::sub", "aten::mul", "aten::div")


@dataclass(frozen=True)
class ElementFormula:
    """An operator's result as an expression. Parameter `n` stands for its argument `n`."""

    value: Expr
    parameters: Sequence[Expr]

    def __call__(self, *elements: Expr) -> Expr:
        return replace([self.value], dict(zip(self.parameters, elements)))[0]


class _TensorArgument(NamedTuple):
    """A tensor argument. All that matters of its shape is whether it is 0-d, for promotion."""

    element: Expr
    has_dims: bool = True


def formula_of(node: Node) -> ElementFormula | None:
    """The formula of a pointwise node, if it has one that needs no check when it runs."""
    if node.operator is None or not has_trait(node, Trait.POINTWISE):
        return None
    has_dims = any(getattr(value.type, "ndim", 0) for value in node.inputs)
    arguments: list[Any] = []
    for place, value in enumerate(node.inputs):
        type, known = value.type, value.constant
        if isinstance(type, types.TensorType) and is_inferred(value):
            # If all are 0-d, they are promoted as if none were.
            arguments.append(
                _TensorArgument(
                    parameter(place, np.dtype(type.dtype)), bool(type.ndim) or not has_dims
                )
            )
        elif type in NUMBER_DTYPES:
            own = constant(known) if value.is_constant else parameter(place, NUMBER_DTYPES[type])
            arguments.append(own)
        elif value.is_constant and isinstance(known, str | None):
            arguments.append(known)
        else:
            return None
    operator = node.operator.base or node.operator
    if operator.canonical in _SCALINGS and isinstance(arguments[1], Expr):
        arguments[1] = parameter(1, arguments[1].dtype)
    return _trace(operator, *arguments)


@lru_cache(maxsize=1024)
def _trace(operator: Operator, *arguments: Any) -> ElementFormula | None:
    frame, size = Frame(Decisions(), is_trial=True), variable()
    context = Context(frame, 0, Effects(Graph()), drops_items=False)
    context.node = Node(operator.name, [], [])
    statements = len(frame.block)

    def lowered(argument: Any) -> Any:
        if not isinstance(argument, _TensorArgument):
            return argument
        element, sizes = argument.element, [size] if argument.has_dims else []
        return context.define(element.dtype, sizes, lambda _: element)

    try:
        result = apply_rule(context, operator, [lowered(each) for each in arguments])
    except UnsupportedError:
        return None
    _, value = context.any_element(result)
    has_checks = frame.prologue or len(frame.block) > statements
    if has_checks or any(part.op == "variable" for part in walk([value])):
        return None
    given = [each.element if isinstance(each, _TensorArgument) else each for each in arguments]
    return ElementFormula(
        value, [each for each in given if isinstance(each, Expr) and each.op == "parameter"]
    )


def activation(name: str, dtype: DType, *settings: str) -> Callable[[Expr], Expr]:
    """The formula of an operator of one tensor, for the planners of layers that include it."""
    operator = REGISTRY.operator_for_inputs(name, [types.TENSOR, *(types.STR for _ in settings)])
    formula = _trace(operator, _TensorArgument(parameter(0, dtype)), *settings)
    assert formula is not None
    return formula


def apply(plan: Plan, node: Node, formula: ElementFormula, arguments: Sequence[Any]) -> Pending:
    """Plan a pointwise node. Its own kernel, on tiny arguments, says how the result is laid out."""
    operands = []
    for each in formula.parameters:
        given = arguments[each.detail]
        operands.append(
            given if isinstance(given, View | Pending) else View.of(np.array(given, each.dtype))
        )
        require(operands[-1].dtype == each.dtype)
    model = by_kernel(kernel_for(node), *map(_tiny, arguments, node.inputs))
    require(model.dtype == formula.value.dtype)
    result = combine(plan, model.dtype, formula, *operands)
    return result._replace(order=View.of(model).order)


def _tiny(argument: Any, value: Value) -> Any:
    """A stand-in with the same layout, and at most two elements along each dimension."""
    if not isinstance(argument, View | Pending):
        return argument
    if value.type is types.FLOAT:
        return 1.0
    shape = [min(size, 2) for size in argument.shape]
    strides: Sequence[int] = dense_strides(shape, argument.dtype.itemsize, argument.order)
    if isinstance(argument, View):
        strides = [
            own if seen else 0 for own, seen in zip(strides, argument.seen or argument.strides)
        ]
    return np.ndarray(shape, argument.dtype, np.ones(1 << len(shape), argument.dtype), 0, strides)


def gated(value: Expr, gate: Expr) -> Expr:
    return value * function("sigmoid", gate)


def glu(plan: Plan, source: View, dim: int) -> Pending:
    require(-source.rank <= dim < source.rank and source.shape[dim] % 2 == 0)
    size = source.shape[dim] // 2
    values, gates = (source.narrowed(dim, first, size) for first in (0, size))
    return start(plan, values).then(gated, gates)._replace(order=source.order)


def prelu(plan: Plan, source: View, slopes: View) -> Pending:
    require(slopes.dtype == plan.dtype and slopes.shape in ((), (1,), source.shape[1:2]))
    shape = [slopes.size, *[1] * (source.rank - 2)] if slopes.size > 1 else []
    return start(plan, source).then(lambda x, a: select(x > 0, x, x * a), slopes.reshaped(*shape))
