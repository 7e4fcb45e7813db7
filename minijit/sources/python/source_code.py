"""Finds the source of a live function: in a file, a notebook's cell or a doctest.

The file may have been edited since it was imported, or the function's `__code__` replaced. So the
text is compiled again, and must give the same code. Its position and comments do not matter.
"""

from __future__ import annotations
import __future__

import ast
import functools
import importlib.util
import inspect
import linecache
import marshal
import os
import re
import struct
import sys
import tokenize
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from minijit.diagnostics import CompileError
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource, compile_quietly

_FUTURE_FLAGS = __future__.annotations.compiler_flag


def _lines(function: FunctionType) -> list[str]:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    return linecache.getlines(file, function.__globals__)


def parse_function(function: FunctionType) -> syntax.Function:
    """The syntax of a live function, once its text is known to match its code."""
    code, lines = function.__code__, _lines(function)
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise CompileError(f"`{code.co_name}` is `async`, which is not supported in a script")
    found = None
    if written := _code_in_text(function, "".join(lines)):
        found = (_parse_lambda if code.co_name == "<lambda>" else _parse_def)(written, lines)
    if found is None and lines:
        message = f"the source of `{code.co_name}` has changed since it was imported"
        note = f"what {code.co_filename} now says does not compile to the function's code"
        raise CompileError(message, notes=[note], help="import it again")
    if found is None:
        help = "pass its text to `minijit.CompilationUnit`, or put it in a file"
        raise CompileError(f"the source of `{code.co_name}` cannot be found", help=help)
    return found


def written_annotations(node: syntax.Function) -> dict[str, ast.expr]:
    """The annotations of a function that `parse_function` gave, as Python would evaluate them."""
    assert isinstance(node.span.source, PythonSource)
    nodes = ast.walk(node.span.source.python_tree())
    tree = next((each for each in nodes if isinstance(each, ast.FunctionDef)), None)
    if tree is None:
        return {}
    parameters = (each for each in ast.walk(tree.args) if isinstance(each, ast.arg))
    written = {each.arg: each.annotation for each in parameters} | {"return": tree.returns}
    return {name: each for name, each in written.items() if each is not None}


def _class_around(code: CodeType) -> str:
    """The name of the innermost class in whose body the function was written, if any."""
    classes = re.findall(r"(?:^|(?<=\.))(\w+)\.(?!<locals>)", code.co_qualname)
    return classes[-1] if classes else ""


def _mangled(name: str, owner: str) -> str:
    """A name as Python mangles it in a class: in `A`, `__x` stands for `_A__x`."""
    is_private = name.startswith("__") and not name.endswith("__") and owner.lstrip("_")
    return f"_{owner.lstrip('_')}{name}" if is_private else name


def _parse_def(code: CodeType, lines: list[str]) -> syntax.Function | None:
    first = code.co_firstlineno
    try:
        text = "".join(inspect.getblock(lines[first - 1 :]))
    except (SyntaxError, tokenize.TokenError):
        return None
    statements = _parsed(code.co_filename, text, first, _class_around(code))
    return statements[0] if statements and isinstance(statements[0], syntax.Function) else None


@functools.lru_cache(maxsize=512)
def _parsed(file: str, text: str, first_line: int, owner: str) -> list[syntax.Syntax]:
    statements = PythonSource(file, text, first_line).parse()
    for node in syntax.walk(statements) if owner else ():
        if isinstance(node, syntax.Attribute):
            node.name = _mangled(node.name, owner)
    return statements


def _parse_lambda(code: CodeType, lines: list[str]) -> syntax.Function | None:
    """The syntax of a lambda. Of several on its line, it is the smallest around all its code."""
    try:
        tree = compile_quietly("".join(lines))
    except SyntaxError:
        return None
    positions = (each for each in code.co_positions() if None not in each and any(each[2:]))
    places: list[Any] = [((line, column), (last, end)) for line, last, column, end in positions]

    def holds_them_all(body: ast.expr) -> bool:
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(first <= start and end <= last for start, end in places)

    lambdas = (node for node in ast.walk(tree) if isinstance(node, ast.Lambda))
    found = [
        each for each in lambdas if each.lineno == code.co_firstlineno and holds_them_all(each.body)
    ]
    if not found:
        return None
    node = found[-1]
    own = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
    text = b"".join(own).decode()
    own[-1] = own[-1][: node.end_col_offset]
    own[0] = b" " * len(own[0][: node.col_offset].decode()) + own[0][node.col_offset :]
    source = PythonSource(code.co_filename, text, node.lineno, f"(\n{b''.join(own).decode()})")
    (statement,) = source.parse()
    assert isinstance(statement, syntax.Evaluate) and isinstance(statement.value, syntax.Function)
    return statement.value


def is_defined_below(function: FunctionType, name: str) -> bool:
    """Whether a `def` or `class` further down the function's file gives `name` a meaning."""
    below = "".join(_lines(function)[function.__code__.co_firstlineno :])
    return re.search(rf"^\s*(def|class)\s+{re.escape(name)}\b", below, re.MULTILINE) is not None


def _code_in_text(function: FunctionType, text: str) -> CodeType | None:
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
        return (compile_quietly(source, flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),)
    except (SyntaxError, ValueError, RecursionError):
        return ()


def _tree(text: str, line: int | None, has_pytests_asserts: bool) -> ast.Module:
    tree: ast.Module = compile_quietly(text)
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
