"""Checks that a file's text is the source of a live function, by compiling it again.

The file may have been edited since it was imported, and a function's `__code__` may be replaced.
Where in the file the function stands does not matter, nor do comments.
"""

from __future__ import annotations
import __future__

import ast
import functools
import importlib.util
import marshal
import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

from minijit.frontend.parsing import builtin_compiler

_FUTURE_FLAGS = __future__.annotations.compiler_flag


def code_in_text(function: FunctionType, text: str) -> CodeType | None:
    """The function's code with the positions that it has in the text, if the text holds it."""
    own, wanted = function.__code__, _without_positions(function.__code__)
    for module in _compilations(function, text):
        named = (each for each in _nested(module) if each.co_qualname == own.co_qualname)
        found = [each for each in named if _without_positions(each) == wanted]
        if found:
            return own if own in found else found[0]
    return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _nested(each)


def _without_positions(code: CodeType) -> CodeType:
    constants = (_without_positions(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_consts=tuple(constants), co_firstlineno=1, co_linetable=b"")


def _compilations(function: FunctionType, text: str) -> Iterator[CodeType]:
    """The code that Python may have made of the text, the likeliest first."""
    code, names = function.__code__, function.__globals__
    options = code.co_flags & _FUTURE_FLAGS, "@pytest_ar" in names
    yield from _compiled(text, None, *options)
    # A notebook compiles each statement alone, and the imports around a function change its code.
    yield from _compiled(text, code.co_firstlineno, *options)
    yield from _cached(code.co_filename)


@functools.lru_cache(maxsize=64)
def _compiled(
    text: str, line: int | None, flags: int, has_pytests_asserts: bool
) -> tuple[CodeType, ...]:
    """All of the text, or only its statement at a line. Nothing if it is not valid Python."""
    try:
        is_as_written = line is None and not has_pytests_asserts
        source = text if is_as_written else _tree(text, line, has_pytests_asserts)
        return (builtin_compiler.compiled(source, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),)
    except (SyntaxError, ValueError, RecursionError):
        return ()


def _tree(text: str, line: int | None, has_pytests_asserts: bool) -> ast.Module:
    tree = builtin_compiler.parsed(text)
    if has_pytests_asserts and (pytest := sys.modules.get("_pytest.assertion.rewrite")):
        pytest.rewrite_asserts(tree, text.encode())
    if line is not None:
        tree.body = [each for each in tree.body if (each.end_lineno or 0) >= line][:1]
    return tree


def _cached(file: str) -> Iterator[CodeType]:
    """The code in the file's `.pyc`, if that was made of the file as it now is.

    An earlier release of this Python may have written it, with other instructions.
    """
    try:
        cache = Path(importlib.util.cache_from_source(file))
        source, written, data = os.stat(file), cache.stat().st_mtime_ns, cache.read_bytes()
    except OSError:
        return
    stamp = struct.pack("<III", 0, int(source.st_mtime) % 2**32, source.st_size % 2**32)
    if written > source.st_mtime_ns and data.startswith(importlib.util.MAGIC_NUMBER + stamp):
        yield marshal.loads(data[16:])
