"""Walks what an archive holds, and refuses what is too deep for code that recurses through it."""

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


def _items(holder: Any) -> Iterable[Any]:
    held = holder.fields if isinstance(holder, Instance) else holder
    return held.values() if isinstance(held, dict) else held
