"""Reads an attribute of a live object while compiling.

Its value is a constant, so code of the user's that computes it cannot just be run now: it might
count, draw a random number or read a module's state. It is compiled, unless it only looks up a key.
"""

from __future__ import annotations

import dis
import inspect
from types import FunctionType
from typing import TYPE_CHECKING, Any

from minijit.builtin_types import class_attribute, is_library
from minijit.diagnostics import Span
from minijit.frontend import object_resolver
from minijit.frontend.sugar.base import SugaredValue
from minijit.sources.python import class_checks, wrappers

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ABSENT = object()
_LOOKING_UP = frozenset(
    """
    super object dict str type isinstance AttributeError KeyError get keys format startswith
    endswith __dict__ __class__ __name__ __getitem__ __getattr__ __getattribute__
    """.split()  # noqa: SIM905
)
_CHANGING = ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "STORE_GLOBAL", "DELETE_", "FOR_ITER")


def users_method(obj: Any, name: str) -> Any:
    """The special method of an object's class, if it is the user's own."""
    found = class_attribute(type(obj), name)
    is_users = isinstance(found, FunctionType) and not is_library(wrappers.unwrapped(found))
    return found if is_users else None


def computed(e: Emitter, owner: SugaredValue, obj: Any, name: str, at: Span) -> SugaredValue | None:
    """The attribute, if the user's code computes it. None if it is safe for Python to read it."""
    cls = obj if isinstance(obj, type) else type(obj)
    if (hook := users_method(obj, "__getattribute__")) and not _only_looks_up(hook, obj):
        raise owner.refuse("has a `__getattribute__`, which a script cannot run", at)
    found = inspect.getattr_static(obj, name, _ABSENT)
    if found is _ABSENT:
        hooks = [users_method(obj, each) for each in ("__getattr__", "__getitem__", "__missing__")]
        if hooks[0] is None or all(_only_looks_up(each, obj) for each in hooks if each):
            return None
        return _call(e, hooks[0], [owner, e.literal(name)], at)
    if not any(vars(each).get(name) is found for each in (*type(obj).__mro__, *cls.__mro__)):
        return None
    is_property = isinstance(found, property) and not users_method(found, "__get__")
    if is_property and not is_library(wrappers.unwrapped(found.fget)):
        is_of_own_class = any(vars(each).get(name) is found for each in type(obj).__mro__)
        return _call(e, found.fget, [owner], at) if is_of_own_class else None
    is_chained = type(found) is classmethod and isinstance(found.__func__, property)
    if is_chained or users_method(found, "__get__"):
        raise class_checks.descriptor_refusal(cls, name, found, at)
    return None


def _call(e: Emitter, function: Any, args: list[SugaredValue], at: Span) -> SugaredValue:
    source = object_resolver.in_scope(e).resolve_function(function)
    return source.call_in_place(e, args, {}, at)


def _only_looks_up(function: FunctionType, obj: Any) -> bool:
    """Whether it changes nothing, and reads no more than the object's own dicts."""
    code = function.__code__
    try:
        own = object.__getattribute__(obj, "__dict__")
    except AttributeError:
        own = {}
    tables = {name for name, each in own.items() if type(each) is dict}
    return (
        set(code.co_names) <= (_LOOKING_UP - function.__globals__.keys()) | tables | {"__name__"}
        and set(code.co_freevars) <= {"__class__"}
        and not any(inspect.iscode(each) for each in code.co_consts)
        and not any(each.opname.startswith(_CHANGING) for each in dis.get_instructions(code))
    )
