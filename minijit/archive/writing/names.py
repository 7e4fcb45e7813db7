"""Gives values, functions and classes names that are valid and unique."""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection

# What printed code means by these must not be hidden by a variable.
_DIALECT = """
    torch ops annotate unchecked_cast uninitialized fork CONSTANTS inf nan range print isinstance
    getattr bool int float complex str set number Tensor List Dict Set Tuple Optional Union Future
    Any Device Exception NoneType Enum NamedTuple
"""
RESERVED = frozenset(_DIALECT.split())


def is_plain(name: str) -> bool:
    """Whether both Python and PyTorch read it as a name."""
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


class Names:
    """One scope. It also keeps clear of the names in `outer`, which may still grow."""

    def __init__(self, outer: Collection[str] = ()) -> None:
        self.taken: set[str] = set()
        self._outer = outer
        self._counts: dict[str, int] = {}

    def claim(self, wish: str, may_hide: str = "") -> str:
        stem = re.sub(r"\W", "", wish.partition(".")[0], flags=re.ASCII)
        stem = stem if re.match("_*[A-Za-z]", stem) else "_"
        name = stem
        while name == "_" or not self._is_free(name, may_hide):
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem.removesuffix('_')}_{count}"
        self.taken.add(name)
        return name

    def _is_free(self, name: str, may_hide: str) -> bool:
        hides = name in self._outer and name != may_hide
        return is_plain(name) and not (hides or name in RESERVED or name in self.taken)
