"""Walks what an archive holds, and refuses what is too much for code that recurses through it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minijit import limits
from minijit.diagnostics import ArchiveError
from minijit.values import Instance

_HOLDERS = (Instance, list, tuple, dict)


def objects_in(root: Any) -> list[Instance]:
    """Every object in a value, itself included."""
    found: dict[int, Instance] = {}
    level = {id(root): root}
    for _ in range(limits.ARCHIVE_DEPTH):
        found |= {key: each for key, each in level.items() if isinstance(each, Instance)}
        inner = (item for each in level.values() for item in _items(each))
        level = {id(item): item for item in inner if isinstance(item, _HOLDERS)}
        if not level:
            return list(found.values())
    raise ArchiveError(
        f"objects and containers hold themselves, or are nested more than {limits.ARCHIVE_DEPTH} "
        "deep"
    )


class RepeatCounter:
    """A value's type is worked out, and spelt, afresh for each place that holds it.

    So sixty lists, each holding the last two, have a type that no disk could hold.
    """

    def __init__(self) -> None:
        self._sizes: dict[int, int] = {}
        self._repeats = 0

    def count(self, value: Any, what: str) -> int:
        """How many items a value would have if nothing in it were shared."""
        if not isinstance(value, list | tuple | dict):
            return 1
        if id(value) not in self._sizes:
            self._sizes[id(value)] = 1 + sum(self.count(item, what) for item in _items(value))
        else:
            self._repeats += self._sizes[id(value)]
            if self._repeats > limits.REPEATED_ITEMS:
                raise ArchiveError(
                    f"{what} cannot be saved: its shared containers repeat more than "
                    f"{limits.REPEATED_ITEMS:,} items",
                    help="give it a type other than `Any`",
                )
        return self._sizes[id(value)]


def _items(holder: Any) -> Iterable[Any]:
    held = holder.fields if isinstance(holder, Instance) else holder
    return held.values() if isinstance(held, dict) else held
