"""Emits a script's calls to operators, through `emit_builtin_call`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NoReturn

from minijit import types
from minijit.frontend.constructs import displays, number_or_tensor
from minijit.frontend.eager import eager_types, gradient_flags, in_place
from minijit.frontend.emit import flow
from minijit.frontend.emit.scopes import PathEnded
from minijit.frontend.inference import container_types
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.frontend.sugar.static import Spread
from minijit.ir import Node, Value
from minijit.ir.primitives import RAISING
from minijit.matching.conversions import IMPLICIT, operand_type
from minijit.matching.emit import emit_builtin_call
from minijit.matching.match import CallTypes, Match, choose
from minijit.matching.spellings import respell
from minijit.registry import REGISTRY, Operator
from minijit.types import NUMBERS, STR, Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


_LONGEST_FOLDED = 1000  # characters


def call(
    e: Emitter, names: Sequence[str], args: Args, kwargs: Kwargs, is_method: bool = False
) -> SugaredValue:
    """Emit a call such as `torch.tanh(x)`. `names` are the operators to try, in order."""
    values = _with_spreads_joined(e, args, is_method)
    keywords = {name: each.as_value(e, e.span) for name, each in kwargs.items()}

    def on_values(*given: Value) -> SugaredValue:
        named = dict(zip(keywords, given[len(values) :]))
        return _call(e, names, list(given[: len(values)]), named, is_method)

    if not names[0].startswith(("aten::", "prim::")) or _takes_no_tensors(names[0]):
        return _call(e, names, values, keywords, is_method)
    if not is_method:  # a list's own methods share their names with operators on tensors
        values = [number_or_tensor.with_tensors_only(e, each) for each in values]
    return number_or_tensor.on_each_side(e, [*values, *keywords.values()], on_values)


def _takes_no_tensors(name: str) -> bool:
    """Whether the operator only holds or shows its arguments, as `append` and `str` do."""
    taken = [a.type for each in REGISTRY.operators_for(name) for a in each.schema.arguments]
    takes_a_list = types.ListType(types.TENSOR) in taken and not any(map(_is_generic, taken))
    return types.TENSOR not in taken and not takes_a_list


def _is_generic(type: Type) -> bool:
    return any(isinstance(part, types.TypeVariable) for part in type.walk())


def _call(
    e: Emitter, names: Sequence[str], values: list[Value], given: dict[str, Value], is_method: bool
) -> SugaredValue:
    first, values, keywords = respell(e, names[0], values, given)
    names = [first, *names[1:]]
    result = emit(e, names, values, keywords, is_method, required=False)
    if result is None and e.dialect.defers_unsupported:
        listed = ", ".join(each.type.python for each in (*values, *keywords.values()))
        details = f" for arguments of types ({listed})" if first in REGISTRY else ""
        fail_as_missing(e, first, details)
    result = result or emit(e, names[:1], values, keywords, is_method)
    assert result is not None
    gradient_flags.check_reading(e, result)
    wants_gradient = given.get("requires_grad") if first != "aten::requires_grad_" else None
    if wants_gradient and wants_gradient.constant is not False:
        result = e.op("aten::requires_grad_", result, wants_gradient)
    return e.wrap(result)


def fail_as_missing(e: Emitter, name: str, details: str = "") -> NoReturn:
    """Emit a raise for an operator that minijit lacks. Tools find it by `_missing`."""
    message = e.constant(f"minijit has no operator `{name}`{details}")
    kind = e.constant("builtins.NotImplementedError")
    e.node("prim::RaiseException", [message, kind], _missing=name)
    raise PathEnded


def _with_spreads_joined(e: Emitter, args: Args, is_method: bool) -> list[Value]:
    """Evaluate the arguments, so that `x.view(n, *rest, 2)` passes one list."""
    spreads = [each for each in args if isinstance(each, Spread)]
    if not spreads:
        return [each.as_value(e, e.span) for each in args]
    start, element = args.index(spreads[0]), spreads[0].items.type.parts[0]
    lowest = 1 if is_method else 0  # the receiver stays apart
    while start > lowest and types.is_subtype(args[start - 1].as_value(e, e.span).type, element):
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
    """Call the first of the operators that has an overload for these values."""
    spans = [e.notes.spans.get(each) for each in (*args, *kwargs.values())] if required else ()
    if found := _branch_on_number_kind(e, names, args, kwargs, is_method):
        return found
    receiver, rest = (args[0], args[1:]) if is_method else (None, args)

    def vet(node: Node) -> None:
        if node.kind in RAISING:
            raise PathEnded
        eager_types.check_arguments(e, node, args, kwargs)
        in_place.follow(e, node)

    for name in names:
        result = emit_builtin_call(
            e, name, rest, kwargs, self_value=receiver, required=required, spans=spans, on_node=vet
        )
        if result is not None:
            return result
    for position, value in enumerate(args):
        if container_types.is_guess(e, value) or container_types.is_from_tolist(value):
            _offer_parameter_type(e, names[0], position, value)
    return None


def _branch_on_number_kind(
    e: Emitter,
    names: Sequence[str],
    args: Sequence[Value],
    kwargs: Mapping[str, Value],
    is_method: bool,
) -> Value | None:
    """If a `number` being an int, a float or a bool decides the overload, branch on that."""
    number = next((each for each in args if each.type is types.NUMBER), None)
    if number is None or e.dialect.has_torchscript_semantics:
        return None

    def overload_for(kind: Type) -> tuple[Operator, Match] | None:
        given = [kind if v is number else operand_type(v) for v in (*args, *kwargs.values())]
        call = CallTypes(tuple(given), tuple(kwargs), is_method)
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


def _offer_parameter_type(e: Emitter, name: str, position: int, value: Value) -> None:
    guessed = value.type
    for operator in REGISTRY.operators_for(name):
        for argument in operator.schema.arguments[position : position + 1]:
            if not _is_generic(argument.type) and value.type == guessed:
                container_types.offer(e, value, argument.type)


def folded(e: Emitter, result: Value) -> Value:
    """Replace an operator on constants by its result, since a branch or an index may need it."""
    node = result.node
    is_known = all(each.is_constant and _is_plain(each.type) for each in node.inputs)
    is_small = _is_plain(result.type) and node.kind != "py::mul"  # a repeated string may be huge
    if not is_known or not is_small or result.uses or node.operator is None:
        return result
    try:
        constant = node.operator.run(*(each.constant for each in node.inputs))
    except (ArithmeticError, LookupError, ValueError, TypeError):
        return result  # it is raised if and when it is reached
    if isinstance(constant, str) and len(constant) > _LONGEST_FOLDED:
        return result
    node.remove()
    return e.constant(constant)


def _is_plain(type: Type) -> bool:
    return type in NUMBERS or type is STR or isinstance(type, types.EnumType)
