"""Stand-ins for what pickle could not find again: a class made in a function, and its values."""

from __future__ import annotations

import enum
import sys
from typing import Any

from minijit import values


def portable_class(python_class: type | None) -> type | None:
    """The class, if pickle could find it again by its name, and without PyTorch."""
    if python_class is None or python_class.__module__.partition(".")[0] == "torch":
        return None
    found: Any = sys.modules.get(python_class.__module__)
    for step in python_class.__qualname__.split("."):
        found = getattr(found, step, None)
    return python_class if found is python_class else None


def members_of(python_class: type[enum.Enum]) -> dict[str, Any]:
    return {name: member.value for name, member in python_class.__members__.items()}


def portable_item(value: Any) -> Any:
    """An enum's member or a named tuple, of the class that its type has once it is unpickled."""
    kind = type(value)
    if isinstance(value, enum.Enum) and not portable_class(kind):
        return values.enum_class(kind.__name__, members_of(kind))[value.name]
    if isinstance(value, tuple) and hasattr(value, "_fields") and not portable_class(kind):
        return values.named_tuple_class(kind.__name__, value._fields)._make(value)
    return value


def portable_value(value: Any) -> Any:
    """A constant in which every item is portable."""
    match value:
        case dict():
            return {portable_value(key): portable_value(item) for key, item in value.items()}
        case list() | set() | tuple():
            value = getattr(value, "_make", type(value))(map(portable_value, value))
    return portable_item(value)
