"""Constants as source text."""

from __future__ import annotations

import enum
import math
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.types import Type, own_type
from minijit.values import Device

if TYPE_CHECKING:
    from minijit.archive.writing.program import Program


def literal(program: Program, value: Any, type: Type) -> str:
    """Text whose type is exactly `type`."""
    own = own_type(value, type)
    text = loose_literal(program, value, own)
    if types.erase(own) == types.erase(type):
        return text
    if value is None and type is not types.ANY:
        return program.none_as(type)
    return f"unchecked_cast({program.spell(type)}, {text})"


def loose_literal(program: Program, value: Any, type: Type) -> str:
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
            return display(
                program, type, [literal(program, *pair) for pair in zip(value, type.parts)]
            )
        case list() | set() | dict():
            entries = value.items() if isinstance(value, dict) else zip(value)
            pairs = [pair for entry in entries for pair in zip(entry, type.parts)]
            items = [loose_literal(program, *pair) for pair in pairs]
            is_exact = all(own_type(*pair) == pair[1] for pair in pairs)
            return display(program, type, items, is_exact)
    return program.stored(value, type)


def display(program: Program, type: Type, items: list[str], is_exact: bool = True) -> str:
    """A container of the items. `is_exact` says that their own types imply the container's."""
    inside = ", ".join(items)
    match type:
        case types.TupleType(fields=None):
            return f"({inside}{',' * (len(items) == 1)})"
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


def _is_inferred(type: Type) -> bool:
    return type is not types.ANY and not isinstance(type, types.UnionType)
