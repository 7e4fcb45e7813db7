"""Calls to the registry's operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from minijit import types
from minijit.frontend.emit import displays, emitter, untyped, writes
from minijit.frontend.sugar.base import Args, Kwargs, Spread, SugaredValue
from minijit.ir import Value
from minijit.ir.primitives import RAISING
from minijit.matching.emit import emit_operator, packed_result
from minijit.matching.spellings import respell
from minijit.registry import REGISTRY

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


def call(
    e: Emitter, names: Sequence[str], args: Args, kwargs: Kwargs, is_method: bool = False
) -> SugaredValue:
    values = _with_spreads_joined(e, args, is_method)
    keywords = {name: each.as_value(e, e.span) for name, each in kwargs.items()}
    first, values, keywords = respell(e, names[0], values, keywords)
    names = [first, *names[1:]]
    result = emit(e, names, values, keywords, is_method, required=False)
    if result is None and e.scope.definition.is_lenient:
        given = ", ".join(each.type.python for each in (*values, *keywords.values()))
        fail_as_missing(e, names[0], f" for arguments of types ({given})" * (names[0] in REGISTRY))
    result = result or emit(e, names[:1], values, keywords, is_method)
    assert result is not None
    return e.wrap(result)


def fail_as_missing(e: Emitter, name: str, details: str = "") -> NoReturn:
    """The attribute `_missing` of the raise lets tools list what a program lacks."""
    message = e.constant(f"minijit has no operator `{name}`{details}")
    kind = e.constant("builtins.NotImplementedError")
    e.node("prim::RaiseException", [message, kind], _missing=name)
    raise emitter.PathEnded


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
    spans = [e.spans.get(each) for each in (*args, *kwargs.values())] if required else ()
    for name in names:
        if node := emit_operator(e, name, args, kwargs, is_method, required, spans):
            if node.kind in RAISING:
                raise emitter.PathEnded
            writes.follow(e, node)
            return packed_result(e, node)
    for position, value in enumerate(args):
        if untyped.is_guess(e, value):
            _offer_parameter_type(e, names[0], position, value)
    return None


def _offer_parameter_type(e: Emitter, name: str, position: int, value: Value) -> None:
    for operator in REGISTRY.operators_for(name):
        for argument in operator.schema.arguments[position : position + 1]:
            if not any(isinstance(each, types.TypeVariable) for each in argument.type.walk()):
                untyped.offer(e, value, argument.type)
