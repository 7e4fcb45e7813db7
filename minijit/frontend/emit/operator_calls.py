"""Calls to the registry's operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from minijit import types
from minijit.diagnostics import CompileError
from minijit.frontend.constructs import displays, number_or_tensor
from minijit.frontend.eager import eager_types, in_place
from minijit.frontend.emit import flow
from minijit.frontend.emit.scopes import PathEnded
from minijit.frontend.inference import container_types
from minijit.frontend.sugar import modes
from minijit.frontend.sugar.base import Args, Kwargs, Spread, SugaredValue
from minijit.ir import Node, Value
from minijit.ir.primitives import RAISING
from minijit.matching.conversions import IMPLICIT, operand_type
from minijit.matching.emit import emit_builtin_call
from minijit.matching.match import Call, Plan, choose
from minijit.matching.spellings import respell
from minijit.registry import REGISTRY, Operator
from minijit.registry.operator import vagueness
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def call(
    e: Emitter, names: Sequence[str], args: Args, kwargs: Kwargs, is_method: bool = False
) -> SugaredValue:
    values = _with_spreads_joined(e, args, is_method)
    keywords = {name: each.as_value(e, e.span) for name, each in kwargs.items()}

    def on_values(*given: Value) -> SugaredValue:
        named = dict(zip(keywords, given[len(values) :]))
        return _call(e, names, list(given[: len(values)]), named, is_method)

    if not names[0].startswith(("aten::", "prim::")) or _takes_anything(names[0]):
        return _call(e, names, values, keywords, is_method)
    if not is_method:  # a list's own methods share their names with operators on tensors
        values = [number_or_tensor.with_tensors_only(e, each) for each in values]
    return number_or_tensor.on_each_side(e, [*values, *keywords.values()], on_values)


def _takes_anything(name: str) -> bool:
    """Whether it is one of the operators that hold or show values, as `append` and `str` do."""
    schemas = [each.schema for each in REGISTRY.operators_for(name)]
    arguments = [argument for schema in schemas for argument in schema.arguments]
    is_generic = any(
        isinstance(part, types.TypeVariable) for a in arguments for part in a.type.walk()
    )
    takes_tensors = types.TENSOR, *[types.ListType(types.TENSOR)] * (not is_generic)
    return not any(each.type in takes_tensors for each in arguments)


def _call(
    e: Emitter, names: Sequence[str], values: list[Value], given: dict[str, Value], is_method: bool
) -> SugaredValue:
    first, values, keywords = respell(e, names[0], values, given)
    names = [first, *names[1:]]
    result = emit(e, names, values, keywords, is_method, required=False)
    if result is None and e.scope.definition.is_lenient:
        listed = ", ".join(each.type.python for each in (*values, *keywords.values()))
        fail_as_missing(e, names[0], f" for arguments of types ({listed})" * (names[0] in REGISTRY))
    result = result or emit(e, names[:1], values, keywords, is_method)
    assert result is not None
    modes.check_reading(e, result)
    wants_gradient = given.get("requires_grad") if first != "aten::requires_grad_" else None
    if wants_gradient and wants_gradient.constant is not False:
        result = e.op("aten::requires_grad_", result, wants_gradient)
    return e.wrap(result)


def fail_as_missing(e: Emitter, name: str, details: str = "") -> NoReturn:
    """The attribute `_missing` of the raise lets tools list what a program lacks."""
    message = e.constant(f"minijit has no operator `{name}`{details}")
    kind = e.constant("builtins.NotImplementedError")
    e.node("prim::RaiseException", [message, kind], _missing=name)
    raise PathEnded


def _with_spreads_joined(e: Emitter, args: Args, is_method: bool) -> list[Value]:
    """`x.view(n, *rest, 2)` passes one list."""
    spreads = [each for each in args if isinstance(each, Spread)]
    if not spreads:
        return [each.as_value(e, e.span) for each in args]
    start, element = args.index(spreads[0]), spreads[0].items.type.parts[0]
    while start > is_method and types.is_subtype(args[start - 1].as_value(e, e.span).type, element):
        start -= 1
    return [*(each.as_value(e, e.span) for each in args[:start]), displays.joined(e, args[start:])]


def emit(
    e: Emitter,
    names: Sequence[str],
    args: Sequence[Value],
    kwargs: Mapping[str, Value],
    is_method: bool = False,
    required: bool = True,
) -> Value | None:
    """Call the first of the operators that fits."""
    spans = [e.notes.spans.get(each) for each in (*args, *kwargs.values())] if required else ()
    if found := _by_kind(e, names, args, kwargs, is_method):
        return found
    receiver, rest = (args[0], args[1:]) if is_method else (None, args)

    def check(node: Node) -> None:
        if node.kind in RAISING:
            raise PathEnded
        _check_codes(e, node, args, kwargs)
        in_place.follow(e, node)

    for name in names:
        if result := emit_builtin_call(
            e,
            name,
            rest,
            kwargs,
            self_value=receiver,
            required=required,
            spans=spans,
            on_node=check,
        ):
            return result
    for position, value in enumerate(args):
        if container_types.is_guess(e, value) or container_types.is_from_tolist(value):
            _offer_parameter_type(e, names[0], position, value)
    return None


def _by_kind(
    e: Emitter,
    names: Sequence[str],
    args: Sequence[Value],
    kwargs: Mapping[str, Value],
    is_method: bool,
) -> Value | None:
    """A branch for each kind that a number may be, if the kind decides the overload."""
    number = next((each for each in args if each.type is types.NUMBER), None)
    if number is None or e.scope.definition.is_sandboxed:
        return None

    def overload_for(kind: Type) -> tuple[Operator, Plan] | None:
        given = [kind if v is number else operand_type(v) for v in (*args, *kwargs.values())]
        call = Call(tuple(given), tuple(kwargs), is_method)
        found = (choose(REGISTRY.operators_for(name), call) for name in names)
        return next((each for each in found if isinstance(each, tuple)), None)

    own, *others = map(overload_for, (types.NUMBER, types.FLOAT, types.INT, types.BOOL))
    if own is None or own[1].cost < IMPLICIT or len({each[0] for each in others if each}) < 2:
        return None

    def call_with(value: Value) -> SugaredValue:
        given = [value if each is number else each for each in args]
        result = emit(e, names, given, kwargs, is_method, required=False)
        if result is None:
            e.fail(f"`{names[0]}` cannot take a `{value.type.python}`", "builtins.TypeError")
        return e.wrap(result)

    def from_kind(kind: Type, *rest: Type) -> SugaredValue:
        def as_this() -> SugaredValue:
            return call_with(e.convert(number, kind, "this"))

        if not rest:
            return as_this()
        test = e.node("prim::isinstance", [number], [types.BOOL], types=[kind]).output
        return flow.choose(e, test, as_this, lambda: from_kind(*rest))

    return from_kind(types.FLOAT, types.INT, types.BOOL).load(e, e.span).as_value(e, e.span)


def _check_codes(
    e: Emitter, node: Node, args: Sequence[Value], kwargs: Mapping[str, Value]
) -> None:
    """A dtype is an int in a graph, but no operator on tensors takes one for the other."""
    assert node.operator is not None
    arguments = node.operator.schema.arguments
    is_of_tensors = any(isinstance(v.type, types.TensorType) for v in node.inputs + node.outputs)
    if e.scope.definition.is_lenient or not is_of_tensors or not node.operator.is_builtin:
        return
    name = node.kind.partition("::")[2]
    places = {value: argument for argument, value in zip(arguments, node.inputs)}
    for value in (*args, *kwargs.values()):
        argument, at = places.get(value), e.notes.spans.get(value, e.span)
        takes_a_code = argument is not None and eager_types.code_in(argument)
        is_generic = (
            argument is not None and vagueness(argument.type) and argument.type is not types.NUMBER
        )
        if is_generic or (argument is None and node.operator.schema.any_arguments):
            continue
        if not takes_a_code and eager_types.holds_codes(value):
            raise CompileError(f"`{name}` takes a number here, not a dtype", at)
        if takes_a_code and value in args and eager_types.is_number(value):
            raise CompileError(f"`{name}` takes a dtype here, not a number", at)


def _offer_parameter_type(e: Emitter, name: str, position: int, value: Value) -> None:
    guessed = value.type
    for operator in REGISTRY.operators_for(name):
        for argument in operator.schema.arguments[position : position + 1]:
            is_generic = any(isinstance(each, types.TypeVariable) for each in argument.type.walk())
            if not is_generic and value.type == guessed:
                container_types.offer(e, value, argument.type)
