"""Finds the source of a live function: in a file, a notebook's cell or a doctest."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import re
import warnings
from types import CodeType, FunctionType
from typing import Any

from minijit.diagnostics import CompileError
from minijit.frontend.parsing import syntax
from minijit.frontend.parsing.source import PythonSource


def _lines(function: FunctionType) -> list[str]:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    return linecache.getlines(file, function.__globals__)


def parse_function(function: FunctionType) -> syntax.Function:
    code, lines = function.__code__, _lines(function)
    found = None
    if code.co_firstlineno <= len(lines):
        found = (
            _parse_lambda(code, lines) if code.co_name == "<lambda>" else _parse_def(code, lines)
        )
    if found is None or found.name != code.co_name:
        problem = "has changed since it was imported" if lines else "cannot be found"
        help = "pass its text to `minijit.CompilationUnit`, or put it in a file"
        raise CompileError(f"the source of `{code.co_name}` {problem}", help=help)
    return found


def _parse_def(code: CodeType, lines: list[str]) -> syntax.Function | None:
    first = code.co_firstlineno
    text = "".join(inspect.getblock(lines[first - 1 :]))
    statements = _parsed(code.co_filename, text, first)
    return statements[0] if statements and isinstance(statements[0], syntax.Function) else None


@functools.lru_cache(maxsize=512)
def _parsed(file: str, text: str, first_line: int) -> list[syntax.Syntax]:
    return PythonSource(file, text, first_line).parse()


def _parse_lambda(code: CodeType, lines: list[str]) -> syntax.Function | None:
    """A line may hold several. Ours is the smallest around all the instructions of its code."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse("".join(lines))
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
