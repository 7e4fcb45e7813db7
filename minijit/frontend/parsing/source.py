"""Parses Python text. This is the one module that imports libcst, and it does so late.

The syntax tree's classes are imported late too: stored code names a `PythonSource` in its spans,
and must load quickly.

Positions cost twice as much as parsing, so a span holds only the number of its node. When one is
printed, the text is parsed again with positions, and the same numbering finds it.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import re
import warnings
from typing import TYPE_CHECKING, Any

from minijit import limits, stack
from minijit.diagnostics import CompileError, Position, Source, Span

if TYPE_CHECKING:
    from minijit.frontend.parsing.syntax import Function, Syntax

_INDENTED = re.compile(r"(?:[ \t\f]*(?:#[^\n]*)?\n)*[ \t]")
_TO_THE_END = 10_000
# libcst's use of the stack for each level of nesting: a little over that measured on x86-64.
_BLOCK_BYTES, _BRACKET_BYTES, _OTHER_BYTES = 17_000, 6_000, 2_200
_RESERVED_BYTES = 48_000  # for the callers
_BRACKETS = (ast.Call, ast.Subscript, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.comprehension)
_FILE = "<minijit>"
_FILTER = ("ignore", None, Warning, re.compile(_FILE), 0)


class PythonSource(Source):
    """Python text, which may be indented as a whole.

    `code` is what to parse instead, if the text is not a module: it has one more line on top, and
    all else where the text has it.
    """

    is_program = True

    def __init__(self, name: str, text: str, first_line: int = 1, code: str | None = None) -> None:
        if len(text) > limits.SOURCE_CHARACTERS:
            raise CompileError(f"{name} is longer than {limits.SOURCE_CHARACTERS:,} characters")
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        super().__init__(name, text, first_line)
        # Dedenting would change the strings that span lines.
        self._is_indented = code is None and _INDENTED.match(text.rstrip()) is not None
        self._code = code or ("if 1:\n" + text if self._is_indented else text)
        self._extra_lines = int(self._code is not text)

    def parse(self) -> list[Syntax]:
        """The statements of the text."""
        from minijit.frontend.parsing.size_aliases import spell_as_lists
        from minijit.frontend.parsing.syntax import Function, If, check_function, walk

        self._refuse_bad_syntax()
        with limits.deep_recursion():
            statements = self._convert(self._tree())[0]
        for node in walk(statements):
            if isinstance(node, Function):
                check_function(node)
                spell_as_lists(node)
        if self._is_indented and isinstance(statements[0], If):
            return statements[0].body + statements[1:]
        return statements

    def python_tree(self) -> ast.Module:
        return compile_quietly(self._code + "\n")  # type: ignore[no-any-return]

    def _tree(self) -> Any:
        import libcst

        try:
            return libcst.parse_module(self._code + "\n")
        except libcst.ParserSyntaxError as error:
            raise CompileError(error.message, self._span(error.raw_line, 0)) from None

    def _convert(self, tree: Any, everywhere: Span | None = None) -> tuple[list[Syntax], list[Any]]:
        from minijit.frontend.parsing.from_libcst import Converter

        converter = Converter(self, tree, parse_expression, everywhere=everywhere)
        return converter.block(tree), converter.numbered

    def _refuse_bad_syntax(self) -> None:
        """Have Python parse it first: libcst's messages are poor, and deep input crashes it."""
        too_deep = CompileError(f"{self.name} is nested more than {limits.SYNTAX_DEPTH} deep")
        try:
            module = self.python_tree()
        except SyntaxError as error:
            at = self._span(error.lineno or 1, (error.offset or 1) - 1)
            raise CompileError(f"invalid syntax: {error.msg}", at) from None
        except ValueError as error:
            raise CompileError(f"invalid text in {self.name}: {error}") from None
        except (RecursionError, MemoryError):
            raise too_deep from None
        level: list[ast.AST] = [module]
        for _ in range(limits.SYNTAX_DEPTH):
            if any(
                isinstance(n, ast.BoolOp) and len(n.values) > limits.SYNTAX_DEPTH for n in level
            ):
                break  # `a or b or ...` is flat here, but a tree in libcst
            level = [child for node in level for child in ast.iter_child_nodes(node)]
            if not level:
                _refuse_if_stack_is_short(self.name, module)
                return
        raise too_deep

    def _span(self, line: int, column: int) -> Span:
        line = max(0, min(line - 1 - self._extra_lines, len(self.lines) - 1))
        return Span(self, Position(line, max(column, 0), 1))

    @functools.cached_property
    def _positions(self) -> list[Position]:
        from libcst.metadata import MetadataWrapper, PositionProvider

        with limits.deep_recursion():
            tree = self._tree()
            ranges = MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)
            found = [(ranges[node].start, ranges[node].end) for node in self._convert(tree)[1]]
        return [
            Position(
                max(0, start.line - 1 - self._extra_lines),
                start.column,
                end.column - start.column if end.line == start.line else _TO_THE_END,
            )
            for start, end in found
        ]

    def locate(self, key: Any) -> Position:
        return key if isinstance(key, Position) else self._positions[key]


def parse_def(name: str, text: str) -> Function:
    """The function in a text that the compiler has generated. `name` is what errors call it."""
    from minijit.frontend.parsing.syntax import Function

    (node,) = PythonSource(f"<{name}>", text).parse()
    assert isinstance(node, Function)
    return node


def parse_expression(text: str, at: Span) -> Syntax:
    """An expression from a string annotation or a type comment. All of it points to `at`."""
    from minijit.frontend.parsing.syntax import Evaluate

    source = PythonSource("<annotation>", f"({text.strip()})")
    refusal = CompileError(f"`{text[:80]}` is not a valid type", at)
    try:
        source._refuse_bad_syntax()
        tree = source._tree()
    except CompileError:
        raise refusal from None
    with limits.deep_recursion():
        statements = source._convert(tree, everywhere=at)[0]
    if len(statements) != 1 or not isinstance(statements[0], Evaluate):
        raise refusal
    return statements[0].value


def _refuse_if_stack_is_short(name: str, module: ast.AST) -> None:
    """Refuse text that would overflow this thread's stack in libcst, whose parser would crash."""
    most = stack.size() - _RESERVED_BYTES
    pending = [(module, 0)]
    while pending:
        node, used = pending.pop()
        if used > most:
            raise stack.too_deep(name)
        pending += [(child, used + _bytes(node, child)) for child in ast.iter_child_nodes(node)]


def _bytes(parent: ast.AST, child: ast.AST) -> int:
    if isinstance(child, ast.stmt):
        is_indented = child.col_offset > getattr(parent, "col_offset", 0)  # an `elif` is not
        return _BLOCK_BYTES if is_indented else _OTHER_BYTES
    if isinstance(parent, ast.BoolOp):
        return len(parent.values) * _OTHER_BYTES  # it is flat here, but a tree in libcst
    is_inside = isinstance(parent, _BRACKETS) and child is not getattr(parent, "func", None)
    return _BRACKET_BYTES if is_inside else _OTHER_BYTES


def compile_quietly(source: str | ast.Module, flags: int = ast.PyCF_ONLY_AST) -> Any:
    """Python's own `compile`, without the warnings that it gave on importing the text."""
    # `warnings.catch_warnings` would mute other threads, and undo the filters that they add.
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    try:
        return compile(source, _FILE, "exec", flags, dont_inherit=True)
    finally:
        with contextlib.suppress(ValueError):  # another thread has reset the filters
            filters.remove(_FILTER)
