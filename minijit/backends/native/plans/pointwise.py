"""Plans for pointwise operators, whose formulas come from the rules of loop nests.

A rule is run on stand-ins for its operands, each of whose elements is one `parameter`. The element
of its result is then the formula. So whatever a loop nest can compute element by element, by a
rule or a decomposition, can be an epilogue.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from minijit import types
from minijit.analysis.effects import Effects
from minijit.analysis.tensors import is_inferred
from minijit.backends.native.loops import rules  # noqa: F401 - importing them declares them
from minijit.backends.native.loops.form.arithmetic import function
from minijit.backends.native.loops.form.expressions import (
    Expr,
    constant,
    parameter,
    parameters_of,
    replace,
    select,
    variable,
    walk,
)
from minijit.backends.native.loops.form.scheduling import Element
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import apply_rule
from minijit.backends.native.loops.lowering.frame import Decisions, Frame
from minijit.backends.native.loops.lowering.values import NUMBER_DTYPES, UnsupportedError
from minijit.backends.native.plans.epilogue import Pending, combine, start
from minijit.backends.native.plans.plan import Plan
from minijit.backends.native.plans.rearranging import by_kernel, name_of
from minijit.backends.native.plans.views import View, dense_strides, require
from minijit.dtypes import DType
from minijit.interpreter.primitives import kernel_for
from minijit.ir import Graph, Node, Value
from minijit.ir.primitives import kinds
from minijit.registry import REGISTRY, Operator, Trait

LONGEST_CHAIN = 12  # operators in one epilogue, roughly
# A number that they take is passed as data, so that layers with different ones share their code.
_SCALINGS = kinds("aten", "add add_ sub sub_ mul mul_ div div_")


class _TensorArgument(NamedTuple):
    """All that matters of a tensor's shape is whether it is 0-d, which affects promotion."""

    element: Expr
    has_dims: bool = True


class _Tracing(Context):
    def _computed_now(self, element: Element, rank: int) -> Element:
        """Keep a 0-d tensor as an expression, where a loop nest would put it in a variable."""
        (value,) = self._evaluate([element], (constant(0),) * rank)
        return lambda _: value


def formula_of(node: Node) -> Expr | None:
    """A pointwise node's result, in which parameter `n` stands for an element of input `n`.

    There is none if the node needs a check when it runs.
    """
    if node.operator is None or Trait.POINTWISE not in node.operator.traits:
        return None
    all_are_0d = not any(getattr(value.type, "ndim", 0) for value in node.inputs)
    arguments: list[Any] = []
    for place, value in enumerate(node.inputs):
        type, known = value.type, value.constant
        if isinstance(type, types.TensorType) and is_inferred(value):
            element = parameter(place, np.dtype(type.dtype))
            arguments.append(_TensorArgument(element, bool(type.ndim) or all_are_0d))
        elif type in NUMBER_DTYPES:
            is_data = not value.is_constant or (place == 1 and name_of(node) in _SCALINGS)
            arguments.append(parameter(place, NUMBER_DTYPES[type]) if is_data else constant(known))
        elif value.is_constant and isinstance(known, str | None):
            arguments.append(known)
        else:
            return None
    return _trace(node.operator.base or node.operator, *arguments)


@lru_cache(maxsize=1024)
def _trace(operator: Operator, *arguments: Any) -> Expr | None:
    frame, size = Frame(Decisions(), is_trial=True), variable()
    context = _Tracing(frame, 0, Effects(Graph()), drops_items=False)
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
    return None if has_checks or any(part.op == "variable" for part in walk([value])) else value


def activation(name: str, dtype: DType, *settings: str) -> Callable[[Expr], Expr]:
    """The formula of an operator of one tensor, for the planners of layers that include it."""
    operator = REGISTRY.operator_for_inputs(name, [types.TENSOR, *(types.STR for _ in settings)])
    value = _trace(operator, _TensorArgument(parameter(0, dtype)), *settings)
    assert value is not None
    return lambda x: replace([value], {parameter(0, dtype): x})[0]


def apply(plan: Plan, node: Node, value: Expr, arguments: Sequence[Any]) -> Pending:
    """Plan a pointwise node. Its own kernel, on tiny arguments, says how the result is laid out."""
    operands = {n: each for n, each in enumerate(arguments) if isinstance(each, View | Pending)}
    for part in parameters_of(value):
        if part.detail not in operands:
            operands[part.detail] = View.of(np.array(arguments[part.detail], part.dtype))
    parameters = [parameter(place, each.dtype) for place, each in operands.items()]

    def formula(*elements: Expr) -> Expr:
        return replace([value], dict(zip(parameters, elements)))[0]

    model = by_kernel(kernel_for(node), *map(_tiny, arguments, node.inputs))
    require(model.dtype == value.dtype and {*parameters}.issuperset(parameters_of(value)))
    result = combine(plan, model.dtype, formula, *operands.values())
    return result._replace(order=View.of(model).order)


def _tiny(argument: Any, value: Value) -> Any:
    """A stand-in with the same layout, and at most two elements along each dimension."""
    if not isinstance(argument, View | Pending):
        return argument
    if value.type is types.FLOAT:
        return 1.0
    shape = [min(size, 2) for size in argument.shape]
    seen = argument.as_seen().strides if isinstance(argument, View) else shape
    dense = dense_strides(shape, argument.dtype.itemsize, argument.order)
    strides = [stride if own else 0 for stride, own in zip(dense, seen)]  # it may be expanded
    return np.ndarray(shape, argument.dtype, np.ones(shape, argument.dtype), 0, strides)


def gated(value: Expr, gate: Expr) -> Expr:
    return value * function("sigmoid", gate)


def glu(plan: Plan, source: View, dim: int) -> Pending:
    require(-source.rank <= dim < source.rank and source.shape[dim] % 2 == 0)
    size = source.shape[dim] // 2
    values, gates = (source.narrowed(dim, first, size) for first in (0, size))
    return start(plan, values).then(gated, gates)._replace(order=source.order)


def prelu(plan: Plan, source: View | Pending, slopes: View) -> Pending:
    require(slopes.dtype == plan.dtype and slopes.shape in ((), (1,), source.shape[1:2]))
    shape = [slopes.size, *[1] * (len(source.shape) - 2)] if slopes.size > 1 else []
    return start(plan, source).then(lambda x, a: select(x > 0, x, x * a), slopes.reshaped(*shape))
