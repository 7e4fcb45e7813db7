"""Remembers what each live class has become, without changing the class or keeping it alive."""

from __future__ import annotations

import dataclasses
import inspect
import operator
import weakref
from typing import TYPE_CHECKING, Any

from minijit.builtin_types import INERT_NAMES
from minijit.frontend.classes import script_class
from minijit.frontend.sugar import class_values

if TYPE_CHECKING:
    from minijit.sources.python.live import LiveResolver


@dataclasses.dataclass
class CachedClass:
    """What a class has become, and what it held then. The script type keeps this alive."""

    cls: type
    made: Any
    members: list[Any]
    resolver: LiveResolver | None = None  # has seen the classes that it uses


# So that every function agrees on a class's type, for as long as any uses it.
_cache: weakref.WeakValueDictionary[int, CachedClass] = weakref.WeakValueDictionary()


def _members(cls: type) -> list[Any]:
    """All that patching the class, or one of its bases, could replace."""
    found: list[Any] = [*cls.__mro__]
    for each in cls.__mro__[:-1]:
        for name, member in vars(each).items():
            if name in ("__init__", "__new__") or name not in INERT_NAMES:
                function = getattr(member, "__func__", member)
                parts = ("__code__", "__defaults__", "__kwdefaults__")
                found += [name, member]
                found += [getattr(function, p) for p in parts if inspect.isfunction(function)]
    return found


def _is_current(cached: CachedClass, checked: set[int]) -> bool:
    """Whether neither the class nor one that it uses has been patched since it was cached."""
    if id(cached) in checked:
        return True
    checked.add(id(cached))
    now = _members(cached.cls)
    if len(now) != len(cached.members) or not all(map(operator.is_, now, cached.members)):
        return False
    seen = [*cached.resolver.seen.values()] if cached.resolver else []
    used = (each.type.define for _, each in seen if isinstance(each, class_values.ClassValue))
    kept = (each.outline.kept for each in used if isinstance(each, script_class.ScriptClass))
    return all(_is_current(each, checked) for each in kept if each)


def kept(cls: type) -> Any:
    """What the class has become, or None if it has to be declared anew."""
    cached = _cache.get(id(cls))
    return cached.made if cached and _is_current(cached, set()) else None


def keep(cls: type, made: Any, resolver: LiveResolver | None = None) -> CachedClass:
    """Remember what a class has become, for as long as the caller holds the result."""
    cached = _cache[id(cls)] = CachedClass(cls, made, _members(cls), resolver)
    return cached
