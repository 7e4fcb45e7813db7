"""Python's own parser and compiler, without the warnings that it gave on importing the text."""

from __future__ import annotations

import ast
import contextlib
import re
import warnings
from typing import Any

_FILE = "<minijit>"
_FILTER = ("ignore", None, Warning, re.compile(_FILE), 0)


def compiled(source: str | ast.Module, flags: int) -> Any:
    # `warnings.catch_warnings` would mute other threads, and undo the filters that they add.
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    try:
        return compile(source, _FILE, "exec", flags, dont_inherit=True)
    finally:
        with contextlib.suppress(ValueError):  # another thread has reset the filters
            filters.remove(_FILTER)


def parsed(text: str) -> ast.Module:
    tree: ast.Module = compiled(text, ast.PyCF_ONLY_AST)
    return tree
