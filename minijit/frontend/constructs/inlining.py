"""Inlines a function's body at a call, and decides which calls need that.

A function's own graph has fixed parameter types. Inlining lets an unannotated parameter take what
it is given, an int stay an int where that would show, and a returned iterator stay lazy.
"""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from minijit import limits, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import hints
from minijit.frontend.constructs import displays
from minijit.frontend.emit import flow
from minijit.frontend.emit.scopes import RESULT, Outside, Scope
from minijit.frontend.inference import widening
from minijit.frontend.inference.provenance import is_none
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.syntax import Parameter
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.first_class import GraphValue
from minijit.frontend.sugar.static import Spread
from minijit.ir import Function, Value
from minijit.schemas import Argument
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.definitions import Definition
    from minijit.frontend.emit.emitter import Emitter

_ITERATORS = ("filter", "map", "zip", "enumerate", "reversed", "iter", "chain")
_VIEWS = ("keys", "values", "items")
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
    """Whether an argument may keep its own type, though its parameter declares another."""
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
            is_kept = e.dialect.keeps_eager_types and may_keep(
                definition.syntax, name, value.type, declared
            )
            if not is_kept and (is_given or not is_none(value)):
                value = convert_argument(e, value, declared, parameter, f"the argument `{name}`")
        given = e.wrap(value)
    e.bind(key, given)


def convert_argument(
    e: Emitter, value: Value, type: Type, parameter: Parameter, what: str
) -> Value:
    """Convert a value to its parameter's type. A `BroadcastingList` repeats a number."""
    size = hints.broadcast_size(parameter.annotation)
    if size is not None and value.type in types.NUMBERS:
        element = types.without_none(type).parts[0]
        return e.list_of([e.convert(value, element, what)] * size, element)
    return e.convert(value, type, what)


def is_star(kind: Any) -> bool:
    return kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass(eq=False)
class Specialiser:
    """Finds the calls to one function for which its own graph would differ from Python."""

    definition: Definition
    _by_types: dict[Hashable, Function] = field(default_factory=dict)

    def is_needed(self, args: Args, kwargs: Kwargs, own: Function | None) -> bool:
        """Whether this is such a call. `own` is the compiled function, or None for a method."""
        if not self.is_possible:
            return False
        others, node = self._other_types(args, kwargs), self.definition.syntax
        if self._gives_an_iterator or any(node.parameters[n].annotation is None for n in others):
            return True
        return not self.calls_itself and any(
            self._conversion_would_show(*each, own) for each in others.items()
        )

    @property
    def is_possible(self) -> bool:
        """Whether calls may be specialised. Special methods and overridden ones are not."""
        definition = self.definition
        is_special = definition.syntax.name.startswith("__")
        if is_special or definition.schema or not definition.dialect.keeps_eager_types:
            return False
        owner = definition.home.type if definition.home else None
        python_class = owner.python_class if owner else None
        return not (
            (owner and owner.subclasses) or (python_class and python_class.__subclasses__())
        )

    def function_for(self, qualified_name: str, args: Args, kwargs: Kwargs) -> Function:
        """Compile a copy for a call's argument types. A recursive function cannot be inlined."""
        key = tuple(self._other_types(args, kwargs).items())
        if key not in self._by_types:
            given = {self._arguments[position].name: type for position, type in key}
            outside = Outside(Scope(self.definition), {}, {}, given)
            definition = replace(self.definition, outside=outside)
            self._by_types[key] = Function(qualified_name, definition.compile)
        return self._by_types[key]

    @functools.cached_property
    def calls_itself(self) -> bool:
        node = self.definition.syntax
        receivers = [each.name for each in node.parameters[:1] if each.name in ("self", "cls")]
        names = {node.name, *(f"{receiver}.{node.name}" for receiver in receivers)}
        calls = (each for each in syntax.walk(node) if isinstance(each, syntax.Call))
        return any(hints.dotted(each.callee) in names for each in calls)

    @functools.cached_property
    def _arguments(self) -> tuple[Argument, ...]:
        """The declared arguments, or none if the signature has an error to be reported later."""
        try:
            return self.definition.arguments(self.definition.scratch())
        except CompileError:
            return ()

    def _other_types(self, args: Args, kwargs: Kwargs) -> dict[int, Type]:
        """The types that a call gives where the parameters have others, by their position."""
        own = self._arguments
        named = itertools.takewhile(lambda each: not (each.collects or each.keyword_only), own)
        given = {**{each.name: value for each, value in zip(named, args)}, **kwargs}
        return {
            position: types.erase(value.value.type)
            for position, each in enumerate(own)
            if isinstance(value := given.get(each.name), GraphValue)
            if not types.is_subtype(value.value.type, each.type)
        }

    def _conversion_would_show(self, position: int, given: Type, own: Function | None) -> bool:
        node, argument = self.definition.syntax, self._arguments[position]
        if not may_keep(node, argument.name, given, argument.type):
            return False
        if own is None or widening.shows_its_type(node, argument.name):
            return True
        own.compile()
        return own.is_compiled and widening.int_would_show(
            own.graph.inputs[position], node.returns is not None
        )

    @functools.cached_property
    def _gives_an_iterator(self) -> bool:
        """Whether its one result is got item by item, or is a view of a dict."""
        nodes = syntax.walk(self.definition.syntax.body, in_functions=False)
        match [each.value for each in nodes if isinstance(each, syntax.Jump) and each.value]:
            case [syntax.Comprehension(kind="generator")]:
                return True
            case [syntax.Call(callee=syntax.Name() | syntax.Attribute() as called)]:
                return called.name in (*_ITERATORS, *_VIEWS) and not self.calls_itself
        return False
