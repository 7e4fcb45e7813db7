"""Adds a matched call to a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.ir import Builder, Graph, Node, Value
from minijit.matching.conversions import find_conversion, operand_type
from minijit.matching.match import CallTypes, Match, choose, match, no_match_error
from minijit.registry import REGISTRY, Operator
from minijit.schemas import Schema
from minijit.types import Type


def emit_builtin_call(
    graph: Graph | Builder,
    name: str,
    args: Sequence[Value] = (),
    kwargs: Mapping[str, Value] | None = None,
    *,
    self_value: Value | None = None,
    required: bool = True,
    spans: Sequence[Span | None] = (),
    on_node: Callable[[Node], None] | None = None,
) -> Value | None:
    """Call the overload of `name` that fits, at the graph's end or the builder's place.

    Several results are packed into a tuple, and none gives the constant None. If no overload
    fits, nothing is added: that is a CompileError, or with `required=False` gives None.

    `spans` are where the arguments were written, for that error. `on_node` is shown the operator's
    node as soon as it is added.
    """
    build = graph if isinstance(graph, Builder) else Builder(graph.block)
    keywords, is_method = kwargs or {}, self_value is not None
    values = [*([self_value] if self_value else []), *args, *keywords.values()]
    call = CallTypes(tuple(map(operand_type, values)), tuple(keywords), is_method)
    chosen = choose(REGISTRY.operators_for(name), call)
    if isinstance(chosen, list):
        if not required:
            return None
        if not chosen:
            raise REGISTRY.no_match(name, at=build.span)
        raise no_match_error(chosen, call, build.span, spans)
    operator, found = chosen
    returns = _result_types(operator, found, build.span)
    node = build.node(name, [supply(build, values) for supply in found.supplies], returns, operator)
    if not operator.is_builtin:
        operator.contract.verify(node)
    if on_node is not None:
        on_node(node)
    if len(node.outputs) < 2:
        return node.output if node.outputs else build.constant(None)
    fields = tuple(each.name for each in operator.schema.returns)
    return build.tuple_of(node.outputs, fields if fields and all(fields) else None)


def _result_types(operator: Operator, found: Match, at: Span | None) -> list[Type]:
    """The types of a node's outputs. For `-> ...`, the contract tells how many there are."""
    if not operator.schema.any_returns:
        return found.returns
    count = operator.contract.calculate_output(len(found.supplies))
    if count is None:
        message = f"`{operator.name}` does not say how many results it gives"
        raise CompileError(message, at, help="give its contract an `output_calculator`")
    return [*found.returns, *[types.TENSOR] * (count - len(found.returns))]


def emit_op(build: Builder, name: str, /, *args: Any, **kwargs: Any) -> Value:
    """`emit_builtin_call` for the compiler's own calls: any argument may be a Python constant."""

    def as_value(argument: Any) -> Value:
        return argument if isinstance(argument, Value) else build.constant(argument)

    keywords = {keyword: as_value(each) for keyword, each in kwargs.items()}
    result = emit_builtin_call(build, name, [as_value(each) for each in args], keywords)
    assert result is not None
    return result


def emit_arguments(
    build: Builder,
    schemas: Sequence[Schema],
    args: Sequence[Value],
    kwargs: Mapping[str, Value],
    is_method: bool = False,
    spans: Sequence[Span | None] = (),
) -> tuple[int, list[Value]]:
    """Match a call of a script function. Gives the first schema that fits, and the inputs."""
    values = [*args, *kwargs.values()]
    call = CallTypes(tuple(map(operand_type, values)), tuple(kwargs), is_method)
    mismatches = []
    for implicit in (False, True):
        for index, schema in enumerate(schemas):
            result = match(schema, call, implicit, is_operator=False)
            if isinstance(result, Match):
                return index, [supply(build, values) for supply in result.supplies]
            if implicit:
                mismatches.append(result)
    raise no_match_error(mismatches, call, build.span, spans)


def emit_conversion(build: Builder, value: Value, wanted: Type) -> Value | None:
    """The value as one of type `wanted`, converted as an argument would be, or None."""
    step = find_conversion(operand_type(value), wanted, implicit=True)
    return step.emit(build, value) if step else None
