"""Emits a function's body at a call, with the arguments' own types."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from minijit import limits, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import hints
from minijit.frontend.constructs import displays
from minijit.frontend.emit import flow
from minijit.frontend.emit.scopes import RESULT, Scope
from minijit.frontend.inference import widening
from minijit.frontend.inference.provenance import is_none
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.syntax import Parameter
from minijit.frontend.sugar.base import Args, Kwargs, Spread, SugaredValue
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.emitter import Emitter

_Kinds = inspect.Parameter
_WIDENINGS = ((types.INT, types.FLOAT), (types.BOOL, types.FLOAT), (types.BOOL, types.INT))


def inline(
    e: Emitter,
    definition: Definition,
    parent: Scope | None,
    args: Args,
    kwargs: Kwargs,
    at: Span | None,
    defaults: Mapping[str, SugaredValue] | None = None,
) -> SugaredValue:
    """Emit a function's body for one call. `parent` is where its free names are looked for."""
    node, scope = definition.syntax, Scope(definition, parent, caller=at or e.scope.caller)
    at = at or e.span
    if e.inlining.count(node) > limits.COMPILE_DEPTH // 4:
        message = f"`{node.name}` is compiled anew at each call, so cannot call itself without end"
        raise CompileError(message, at)
    given = {**(defaults or {}), **bind_arguments(e, node, args, kwargs, at)}
    result_key = scope, RESULT

    def body() -> None:
        e.statements(node.body)
        flow.set_result(e, None)

    e.inlining.append(node)
    try:
        with e.inside(scope):
            for parameter in node.parameters:
                _pass(e, definition, parameter, given.get(parameter.name), at)
            if returns := definition.annotation(e, "return", node.returns, may_be_open=True):
                e.declared[result_key] = returns
            flow.region(e, body, ("return",))
    finally:
        e.inlining.pop()
    result = e.state.variables.pop(result_key).load(e, at)
    if result.is_first_class:  # otherwise it may be a closure over these
        for key in [key for key in e.state.variables if key[0] is scope]:
            del e.state.variables[key]
    return result


def bind_arguments(
    e: Emitter, node: syntax.Function, args: Args, kwargs: Kwargs, at: Span
) -> dict[str, SugaredValue]:
    parameters = [
        _Kinds(each.name, each.kind, default=None if each.default else _Kinds.empty)
        for each in node.parameters
    ]
    try:
        bound = inspect.Signature(parameters).bind(*args, **kwargs).arguments
    except (TypeError, ValueError) as error:
        raise CompileError(f"in this call to `{node.name}`: {error}", at) from None
    for each in node.parameters:
        if each.kind is _Kinds.VAR_KEYWORD:
            bound[each.name] = e.keywords(bound.get(each.name, {}))
        elif each.kind is _Kinds.VAR_POSITIONAL:
            bound[each.name] = _packed(e, bound.get(each.name, ()), at)
        elif isinstance(bound.get(each.name), Spread):
            bound[each.name].as_value(e, at)
    return bound


def _packed(e: Emitter, items: Args, at: Span) -> SugaredValue:
    if any(isinstance(each, Spread) for each in items):
        return e.wrap(displays.joined(e, items))
    return displays.tuple_of(e, items)


def may_keep(function: syntax.Function, name: str, given: Type, declared: Type) -> bool:
    """Whether an argument stays as Python has it, though its parameter declares another type."""
    wanted = types.without_none(declared)
    if isinstance(given, types.TupleType | types.SequenceType):
        return isinstance(wanted, types.ListType) and widening.shows_its_type(function, name)
    return (given, wanted) in _WIDENINGS


def _pass(
    e: Emitter,
    definition: Definition,
    parameter: syntax.Parameter,
    given: SugaredValue | None,
    at: Span,
) -> None:
    name, key = parameter.name, (e.scope, parameter.name)
    is_given = given is not None
    given = given or definition.default_sugar(e, parameter)
    if given.is_first_class and not is_star(parameter.kind):
        declared = definition.annotation(e, name, parameter.annotation, may_be_open=True)
        value = given.as_value(e, at)
        if declared is not None:
            e.declared[key] = declared
            is_kept = definition.dialect.keeps_eager_types and may_keep(
                definition.syntax, name, value.type, declared
            )
            if not is_kept and (is_given or not is_none(value)):
                value = convert_argument(e, value, declared, parameter, f"the argument `{name}`")
        given = e.wrap(value)
    e.bind(key, given)


def convert_argument(
    e: Emitter, value: Value, type: Type, parameter: Parameter, what: str
) -> Value:
    """The value as the parameter takes it."""
    size = hints.broadcast_size(parameter.annotation)
    if size is not None and value.type in types.NUMBERS:
        element = types.without_none(type).parts[0]
        return e.list_of([e.convert(value, element, what)] * size, element)
    return e.convert(value, type, what)


def is_star(kind: Any) -> bool:
    return kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
