"""Turns values into text: `str`, f-strings and `format`.

A dtype or a shape gets the text that PyTorch gives it, such as `torch.Size([2, 3])`.
"""

from __future__ import annotations

import functools
import itertools
import string
from collections.abc import Sequence
from typing import TYPE_CHECKING

from minijit import dtypes, types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.constructs import displays
from minijit.frontend.eager import converted_globals, eager_types, mutation
from minijit.frontend.eager.eager_types import EagerType
from minijit.frontend.emit import operator_calls
from minijit.frontend.inference.provenance import Place
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Node, Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_COPYING = {
    types.TensorType: "aten::clone",
    types.SetType: "py::copy",
    **dict.fromkeys((types.ListType, types.DictType), "aten::copy"),
}
_NAMES = {
    EagerType.DTYPE: {each.code: each.names[0] for each in dtypes.SCALAR_TYPES},
    EagerType.LAYOUT: {code: name for name, code in dtypes.LAYOUTS.items()},
    EagerType.MEMORY_FORMAT: {code: name for name, code in dtypes.MEMORY_FORMATS.items()},
}


def printable(e: Emitter, sugared: SugaredValue, at: Span) -> Value:
    """Prepare a value for printing: give its text if that is special, or else the value itself."""
    if text := sugared.as_text(e, at):
        return text
    if not sugared.is_first_class and (named := sugared.as_generic() or sugared.as_type(at)):
        name = named.lower() if isinstance(named, str) else named.python
        return e.constant(f"<class '{name}'>")
    value = sugared.as_value(e, at)
    if text := _eager_text(e, value):
        return text
    objects.compile_methods(value.type, ("__str__", "__repr__"), at)
    return converted_globals.text_of(e, value) or value


def is_text(e: Emitter, sugared: SugaredValue, printed: Value) -> bool:
    """Whether `printable` has already given the `repr`, as it does for a dtype."""
    is_string = sugared.is_first_class and sugared.as_value(e, e.span).type is types.STR
    return printed.type is types.STR and not is_string


def to_string(e: Emitter, value: Value) -> Value:
    return value if value.type is types.STR else e.op("aten::str", value)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _field(name: str, conversion: str | None, spec: str | None) -> str:
    """The text of a format's field, such as `{0!r:>8}`."""
    name += f"!{conversion}" if conversion else ""
    return f"{{{name}}}" if spec is None else f"{{{name}:{spec}}}"


def f_string(e: Emitter, node: syntax.FString) -> Value:
    fields: list[tuple[Value, Node, syntax.Field]] = []

    def template(parts: Sequence[str | syntax.Field]) -> str:
        pieces = []
        for part in parts:
            if isinstance(part, str):
                pieces.append(_escaped(part))
                continue
            shown = e.expression(part.value)
            value = printable(e, shown, e.place(part))
            fields.append((value, e.before.previous, part))
            conversion = part.conversion if not is_text(e, shown, value) else None
            pieces.append(_field("", conversion, template(part.spec) if part.spec else None))
        return "".join(pieces)

    def as_it_was(value: Value, read: Node, field: syntax.Field) -> Value:
        if copying := _COPYING.get(type(types.erase(value.type))):
            return mutation.as_it_was(e, value, read, functools.partial(e.op, copying))
        if field.spec or field.conversion:
            return value
        return mutation.as_it_was(e, value, read, functools.partial(to_string, e))

    text = template(node.parts)
    return _format(e, text, [as_it_was(*each) for each in fields])


def _format(e: Emitter, template: str, values: Sequence[Value]) -> Value:
    for each in values:
        if objects.has_method(each.type, "__format__"):
            message = f"formatting a `{each.type.python}` would not use its `__format__`"
            raise CompileError(message, e.span, help="call that method, or `str`")
    if set("{}") & set(template.replace("{}", "")):  # it has more than bare fields
        return e.op("py::format", template, *values)
    return operator_calls.folded(e, e.op("aten::format", template, *values))


def format_method(e: Emitter, template: Value, args: Args, kwargs: Kwargs, at: Span) -> Value:
    """Emit `template.format(...)`. The fields of a constant template may have names."""
    values = [printable(e, each, at) for each in (*args, *kwargs.values())]
    if not template.is_constant:
        if kwargs:
            raise CompileError("a format with named fields must be a constant", at)
        return e.op("aten::format", template, *values)
    if not kwargs:
        return _format(e, template.constant, values)
    positions, unnamed = {name: len(args) + n for n, name in enumerate(kwargs)}, itertools.count()

    def numbered(text: str) -> str:
        pieces = []
        for literal, name, spec, conversion in string.Formatter().parse(text):
            pieces.append(_escaped(literal))
            if name is not None:
                field = positions.get(name, name) if name else next(unnamed)
                pieces.append(_field(str(field), conversion, numbered(spec or "")))
        return "".join(pieces)

    try:
        return _format(e, numbered(template.constant), values)
    except ValueError as error:
        raise CompileError(f"this format is not valid: {error}", at) from None


def _eager_text(e: Emitter, value: Value) -> Value | None:
    """Emit the `str` of a value that is or holds a dtype or a shape. None for any other."""
    if not e.dialect.keeps_eager_types or not _is_disguised(Place(value), value.type):
        return None
    return _text(e, value, Place(value))


def _is_disguised(place: Place, type: Type) -> bool:
    type = types.without_none(type)
    if isinstance(type, types.TupleType):
        pairs = enumerate(type.elements if type.fields is None else ())
        return any(_is_disguised(place.item(position), each) for position, each in pairs)
    if type is types.INT:
        return not eager_types.CODES.isdisjoint(eager_types.possible(place))
    if not isinstance(type, types.ListType):
        return False
    is_tuple = not eager_types.TUPLES.isdisjoint(eager_types.possible(place))
    return is_tuple or _is_disguised(place.item(), type.element)


def _text(e: Emitter, value: Value, place: Place) -> Value:
    type = value.type
    if not _is_disguised(place, type):
        is_plain = type in types.NUMBERS or isinstance(type, types.TensorType)
        return e.op("aten::str" if is_plain else "py::repr", value)
    if isinstance(type, types.UnionType):
        text = e.choose(
            e.op("aten::__is__", value, None),
            lambda: e.literal("None"),
            lambda: e.wrap(_text(e, e.cast(value, types.without_none(type)), place)),
        )
        return text.as_value(e, e.span)
    if isinstance(type, types.TupleType):
        items = [_text(e, v, place.item(n)) for n, v in enumerate(e.tuple_items(value))]
        fields = "{}," if len(items) == 1 else ", ".join(["{}"] * len(items))
        return e.op("aten::format", f"({fields})", *items)
    found = eager_types.possible(place)
    for meaning, names in _NAMES.items():
        if meaning in found and type is types.INT:
            table = e.constant({code: f"torch.{name}" for code, name in names.items()})
            return e.op("aten::__getitem__", table, value)
    if EagerType.SIZE in found:
        return e.op("aten::format", "torch.Size({})", value)

    def of_item(item: SugaredValue) -> Args:
        return [e.wrap(_text(e, item.as_value(e, e.span), place.item()))]

    iteration = e.wrap(value).iterate(e, e.span)
    texts = displays.collect(e, "list", iteration, of_item, types.ListType(types.STR))
    inside = e.op("aten::join", ", ", texts)
    if EagerType.TUPLE not in found:
        return e.op("aten::format", "[{}]", inside)
    is_single = e.op("aten::eq", e.op("aten::len", value), 1)
    comma = e.choose(is_single, lambda: e.literal(","), lambda: e.literal(""))
    return e.op("aten::format", "({}{})", inside, comma.as_value(e, e.span))
