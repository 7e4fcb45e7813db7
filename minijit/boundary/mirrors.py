"""Shows Python what a script changed in the objects that it was given, and touches nothing else.

A script works on a mirror of each object, and of each container in it. Afterwards only the fields
and items that now hold something else are set, so a list stays the same list, a `Parameter` stays a
`Parameter`, and what another thread has set meanwhile stays set.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from minijit.values import Instance

Leave = Callable[[Any, dict[int, Any]], Any]  # converts a script value, given some results by id


class _Mirror(NamedTuple):
    inner: Any
    outer: Any
    before: Any  # a shallow copy of what the inner one held

    @property
    def is_changed_in_place(self) -> bool:
        """Whether the outer value can be updated. A tuple that was given for a list cannot."""
        inner = self.inner
        return isinstance(inner, Instance) or (
            isinstance(inner, list | dict | set) and isinstance(self.outer, type(inner))
        )


class Mirrors:
    def __init__(self) -> None:
        self._all: dict[int, _Mirror] = {}  # by the id of the inner one; a holder after its items

    def add(self, inner: Any, outer: Any) -> None:
        held = inner.fields if isinstance(inner, Instance) else inner
        before = held.copy() if isinstance(held, list | dict | set) else None
        self._all[id(inner)] = _Mirror(inner, outer, before)

    def write_back(self, leave: Leave) -> None:
        originals: dict[int, Any] = {}
        replaced: set[int] = set()

        def is_kept(now: Any, before: Any) -> bool:
            return now is before and id(now) not in replaced

        for key, mirror in self._all.items():
            if mirror.is_changed_in_place or _holds_the_same(mirror, is_kept):
                originals[key] = mirror.outer
            else:
                replaced.add(key)
        for mirror in self._all.values():
            if mirror.is_changed_in_place:
                _update(mirror, is_kept, lambda value: leave(value, originals))


def _holds_the_same(mirror: _Mirror, is_kept: Callable[[Any, Any], bool]) -> bool:
    inner, _, before = mirror
    if isinstance(inner, tuple):
        return all(map(is_kept, inner, inner))
    if isinstance(inner, list):
        return len(inner) == len(before) and all(map(is_kept, inner, before))
    return before is None or bool(inner == before)


def _update(
    mirror: _Mirror, is_kept: Callable[[Any, Any], bool], leave: Callable[[Any], Any]
) -> None:
    inner, outer, before = mirror
    if isinstance(inner, Instance):
        for name, value in inner.fields.items():
            if name not in before or not is_kept(value, before[name]):
                object.__setattr__(outer, name, leave(value))
    elif isinstance(inner, list):
        if len(inner) >= len(before) == len(outer):
            for index, old in enumerate(before):
                if not is_kept(inner[index], old):
                    outer[index] = leave(inner[index])
            outer.extend(map(leave, inner[len(before) :]))
        elif not _holds_the_same(mirror, is_kept):
            outer[:] = map(leave, inner)
    elif isinstance(inner, dict):
        if len(inner) < len(before) or any(map(operator.is_not, inner, before)):
            outer.clear()  # keys have gone, or changed their order
            before = {}
        for key, value in inner.items():
            if key not in before or not is_kept(value, before[key]):
                outer[leave(key)] = leave(value)
    else:
        outer.difference_update(map(leave, before - inner))
        outer.update(map(leave, inner - before))


def refill(own: Any, items: Any) -> None:
    """Give a script's list, dict or set what Python has left in its copy."""
    if isinstance(own, list):
        if len(own) != len(items) or any(map(operator.is_not, own, items)):
            own[:] = items
    else:
        own.clear()
        own.update(items)
