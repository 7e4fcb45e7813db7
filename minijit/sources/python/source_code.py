"""Finds the source of a live function: in a file, a notebook's cell or a doctest."""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import re
import tokenize
from types import CodeType, FunctionType
from typing import Any

from minijit.diagnostics import CompileError
from minijit.frontend.parsing import builtin_compiler, syntax
from minijit.frontend.parsing.source import PythonSource
from minijit.sources.python import source_checks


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
    if written := source_checks.code_in_text(function, "".join(lines)):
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
        tree = builtin_compiler.parsed("".join(lines))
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
