"""Prints constants, and the displays of lists, tuples, sets and dicts."""

from __future__ import annotations

import enum
import math
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.ir import Value
from minijit.types import Type, own_type
from minijit.values import Device

if TYPE_CHECKING:
    from minijit.archive.writing.program import PrintedProgram


def is_literal(value: Value) -> bool:
    """Whether a value is written out at each use, and never gets a variable."""
    return value.node.kind in ("prim::Constant", "prim::Uninitialized")


def is_none(value: Value) -> bool:
    is_function = isinstance(value.type, types.FunctionType)
    return value.is_constant and value.constant is None and not is_function


def literal_text(program: PrintedProgram, value: Value, type: Type | None = None) -> str:
    type = type or value.type
    if isinstance(type, types.FunctionType):
        return program.function_name(type.function) if type.function else "None"
    if value.is_constant or type is types.NONE:
        return literal(program, value.constant, type)
    return f"uninitialized({program.spell(type)})"


def loosely(program: PrintedProgram, value: Value, text: str) -> str:
    """The text for a place whose type is declared, where None needs no annotation."""
    return loose_literal(program, None, value.type) if is_none(value) else text


def literal(program: PrintedProgram, value: Any, type: Type) -> str:
    """Text whose type is exactly `type`."""
    own = own_type(value, type)
    text = loose_literal(program, value, own)
    if types.erase(own) == types.erase(type):
        return text
    if value is None and type is not types.ANY:
        return program.none_as(type)
    return f"unchecked_cast({program.spell(type)}, {text})"


def loose_literal(program: PrintedProgram, value: Any, type: Type) -> str:
    """Text for a place that takes any value of `type`."""
    type = own_type(value, type)
    match value:
        case enum.Enum() if isinstance(type, types.EnumType):
            return f"{program.spell(type)}.{value.name}"
        case str():
            return program.quote(value)
        case float() if not math.isfinite(value):
            return program.not_finite(value)
        case float() if value == 0 and math.copysign(1, value) < 0:
            return program.negative_zero()
        case None | bool() | int() | float():
            return repr(value)
        case complex():
            parts = (loose_literal(program, each, types.FLOAT) for each in (value.real, value.imag))
            return f"complex({', '.join(parts)})"
        case Device():
            return f'torch.device("{value}")'
        case tuple():
            items = [literal(program, *pair) for pair in zip(value, type.parts)]
            return display(program, type, items)
        case list() | set() | dict():
            entries = value.items() if isinstance(value, dict) else zip(value)
            pairs = [pair for entry in entries for pair in zip(entry, type.parts)]
            items = [loose_literal(program, *pair) for pair in pairs]
            is_exact = all(own_type(*pair) == pair[1] for pair in pairs)
            return display(program, type, items, is_exact)
    return program.stored(value, type)


def display(program: PrintedProgram, type: Type, items: list[str], is_exact: bool = True) -> str:
    """A container of the items. `is_exact` says that their own types imply the container's."""
    inside = ", ".join(items)
    match type:
        case types.TupleType(fields=None):
            return f"({commas(items)})"
        case types.TupleType():
            return f"{program.spell(type)}({inside})"
        case types.ListType():
            text = f"[{inside}]"
        case types.SetType():
            text = f"{{{inside}}}" if items else "set()"
        case _:
            text = "{" + ", ".join(map("{}: {}".format, items[::2], items[1::2])) + "}"
    is_implied = items and is_exact and all(map(_is_inferred, type.parts))
    return text if is_implied else f"annotate({program.spell(type)}, {text})"


def commas(items: list[str]) -> str:
    """The items of a tuple, without its brackets."""
    return f"{items[0]}," if len(items) == 1 else ", ".join(items)


def _is_inferred(type: Type) -> bool:
    return type is not types.ANY and not isinstance(type, types.UnionType)
