"""The types that annotations name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import displays
from minijit.frontend.emit.scopes import UndefinedNameError
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import parse_expression
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_BROADCASTING = re.compile(r"BroadcastingList(\d)")


class OpenTypeError(CompileError):
    """An annotation that only a call can complete: `Callable`, a type variable, a bare `list`.

    A function that has one is compiled at each call.
    """


_NO_FUNCTIONS = "a function cannot be passed in from Python, returned or stored"


def dotted(node: syntax.Syntax | None) -> str | None:
    if isinstance(node, syntax.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.name}"
    return node.name if isinstance(node, syntax.Name) else None


def _unquoted(node: syntax.Syntax) -> syntax.Syntax:
    while isinstance(node, syntax.Literal) and isinstance(node.value, str):
        node = parse_expression(node.value, node.span)
    return node


def named(e: Emitter, node: syntax.Syntax) -> SugaredValue:
    """What a name in an annotation stands for. A variable does not hide a type."""
    at = e.place(node)
    if isinstance(node, syntax.Attribute):
        return named(e, node.value).attr(e, node.name, at)
    if not isinstance(node, syntax.Name):
        raise CompileError("this is not a type", at)
    if node.name in e.scope.definition.syntax.type_parameters:
        raise OpenTypeError(f"only a call from another script can tell what `{node.name}` is", at)
    key = e.find(node.name)
    local = e.state.variables[key] if key else None
    found = local if local and not local.is_first_class else e.resolve(node.name, at)
    if found is None:
        error = UndefinedNameError(f"the type `{node.name}` is not defined", at)
        error.name = node.name
        raise error
    return found.load(e, at)


def required_type(e: Emitter, node: syntax.Syntax) -> Type:
    type = declared_type(e, node)
    if type is None:
        raise CompileError("a type is needed here", e.place(node))
    return type


def declared_type(e: Emitter, node: syntax.Syntax) -> Type | None:
    """The type that an annotation names. None if it leaves that to the value, as `Final` does."""
    node = _unquoted(node)
    at = e.place(node)
    match node:
        case syntax.Literal(value=None):
            return types.NONE
        case syntax.Binary(operator="|"):
            return types.union(required_type(e, each) for each in (node.left, node.right))
        case syntax.Subscript():
            return _subscripted(e, node)
        case syntax.Unsupported():
            raise CompileError(f"{node.what} is not supported in a script", at)
    name = dotted(node)
    if found := name and e.scope.definition.resolver.resolve_type(name, at):
        return found
    sugared = named(e, node)
    if (type := sugared.as_type(at)) is not None:
        return type
    if (generic := sugared.as_generic()) is None:
        raise sugared.refuse("is not a type", at)
    return None if generic in ("Final", "ClassVar", "TypeAlias") else apply_generic(generic, [], at)


def _subscripted(e: Emitter, node: syntax.Subscript) -> Type | None:
    at, index = e.place(node), node.index
    items = index.items if isinstance(index, syntax.Display) and index.kind == "tuple" else [index]
    if broadcast_size(node) is not None and _BROADCASTING.search(dotted(node.value) or ""):
        return types.ListType(required_type(e, items[0]))
    owner = named(e, node.value)
    match generic := owner.as_generic():
        case None if (type := owner.as_type(at)) is not None:
            return type
        case None:
            raise owner.refuse("is not a generic type", at)
        case "Callable":
            raise OpenTypeError(_NO_FUNCTIONS, at)
        case "ClassVar":
            return None
        case "Annotated":
            return declared_type(e, items[0])
        case "Literal":
            return types.union(e.value(each).type for each in items)
        case "Tuple" if len(items) == 2 and getattr(items[1], "value", None) is ...:
            return types.SequenceType(required_type(e, items[0]))
        case "Tuple" if not items:
            return types.TupleType(())
    return apply_generic(generic, [required_type(e, each) for each in items], at)


def apply_generic(name: str, parts: Sequence[Type], at: Span) -> Type:
    """The type `name[parts]`, where `name` is that in `typing`."""
    type: Type
    match name, parts:
        case "List", [element]:
            type = types.ListType(element)
        case "Set", [element]:
            type = types.SetType(element)
        case "Future", [element]:
            type = types.FutureType(element)
        case "Optional", [element]:
            type = types.optional(element)
        case "Final", [element]:
            type = element
        case "Dict", [key, value]:
            type = types.DictType(key, value)
        case "Union", [_, *_]:
            type = types.union(parts)
        case "Tuple", [_, *_]:
            type = types.TupleType(tuple(parts))
        case "Callable", _:
            raise OpenTypeError(_NO_FUNCTIONS, at)
        case _:
            example = "str, int" if name == "Dict" else "int"
            help = f"write it as in `{name}[{example}]`"
            raise OpenTypeError("this annotation does not say what is held", at, help=help)
    displays.check_keys(type, at)
    return type


def enum_value_type(name: str, values: Iterable[object], at: Span) -> Type:
    """The one type that the values of an enum's members have."""
    kinds = set(map(types.type_of, values))
    if len(kinds) != 1 or not kinds <= {types.INT, types.FLOAT, types.STR}:
        raise CompileError(f"the members of `{name}` must be all ints, floats or strings", at)
    return kinds.pop()


def broadcast_size(node: syntax.Syntax | None) -> int | None:
    """The N of a `BroadcastingListN[int]`, for which one number may stand."""
    for part in syntax.walk(node):
        text = getattr(part, "name", None) or getattr(part, "value", None)
        if isinstance(text, str) and (found := _BROADCASTING.search(text)):
            return int(found[1])
    return None
