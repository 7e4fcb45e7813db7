"""What the compiler and the boundary both know of the Python objects that stand for script ones."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from minijit.builtin_types import defining_class, is_special
from minijit.types import ClassType
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.ir import Function


class CompiledCallable:
    """The base of the API's `ScriptFunction`, by which the compiler recognises one."""

    _function: Function
    _receiver: Instance | None  # of a bound method
    _source: Any  # its `SourceFunction` or None. With one, a script can pass it functions


def misfit(value: Any, type: ClassType) -> str | None:
    """Why compiled code would be wrong about this instance of the type's class, if it would.

    The code takes methods and constants from the class, and only the fields from the instance.
    """
    for name in getattr(value, "__dict__", {}).keys() - type.attributes.keys():
        home = None if is_special(name) else defining_class(value.__class__.__mro__, name)
        if home and not isinstance(vars(home)[name], functools.cached_property):
            return f"its attribute `{name}` hides that of its class"
        owner: ClassType | None = type
        while owner is not None:
            if name in owner.compiled_in:
                return f"it has an attribute `{name}`, which its class does not declare"
            owner = owner.base
    return None
