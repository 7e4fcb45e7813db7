"""Reads PyTorch's schema language.

aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
"""

from __future__ import annotations

import re
from typing import Any

from minijit import dtypes, types
from minijit.diagnostics import CompileError
from minijit.schemas.literals import format_literal, read_number, read_string
from minijit.schemas.scanner import NAME, Scanner
from minijit.schemas.schema import NO_DEFAULT, Argument, Schema
from minijit.schemas.type_text import WrittenType, read_type
from minijit.values import Device

_OPERATOR_NAME = re.compile(r"\w+(?:::\w+)?")
_SYMBOLS: dict[str, Any] = {"None": None, "True": True, "False": False, "Mean": 1, "Sum": 2}
_SYMBOLS |= dtypes.NAMED_CODES


def parse_schema(text: str) -> Schema:
    """Read an operator's schema. `str()` of the result prints it as PyTorch does."""
    scanner = Scanner("<schema>", text)
    name = scanner.read(_OPERATOR_NAME, "the name of an operator")
    overload = scanner.read(NAME, "the name of an overload") if scanner.take(".") else ""
    arguments, any_arguments = _read_list(scanner, are_results=False)
    scanner.expect("->")
    if scanner.at("("):
        returns, any_returns = _read_list(scanner, are_results=True)
    elif scanner.take("..."):
        returns, any_returns = (), True
    else:
        returns, any_returns = (_read_argument(scanner, is_result=True),), False
    scanner.finish()
    return Schema(name, arguments, returns, overload, any_arguments, any_returns)


def _read_list(scanner: Scanner, are_results: bool) -> tuple[tuple[Argument, ...], bool]:
    """The arguments or results between brackets, and whether they end in `...`."""
    found: list[Argument] = []
    keyword_only = open_ended = False

    def read_item() -> None:
        nonlocal keyword_only, open_ended
        if open_ended:
            raise scanner.expected("`)` after `...`")
        if scanner.take("..."):
            open_ended = True
        elif not are_results and not keyword_only and scanner.take("*"):
            keyword_only = True
        else:
            found.append(_read_argument(scanner, are_results, keyword_only))

    scanner.items("(", read_item, ")")
    return tuple(found), open_ended


def _read_argument(scanner: Scanner, is_result: bool, keyword_only: bool = False) -> Argument:
    written = read_type(scanner)
    named = scanner.match(NAME)
    if named is None and not is_result:
        raise scanner.expected("the name of an argument")
    default, default_text = NO_DEFAULT, ""
    if not is_result and scanner.take("="):
        start, literal = scanner.offset, _read_literal(scanner)
        default, default_text = _as_default(literal, written), format_literal(literal)
        is_generic = any(isinstance(part, types.TypeVariable) for part in written.type.walk())
        if not is_generic and not types.has_type(default, written.type):
            message = f"this default is not of type `{written.text}`"
            raise CompileError(message, scanner.since(start))
    return Argument(
        named[0] if named else "",
        written.type,
        default,
        keyword_only,
        size=written.size,
        aliases=tuple(written.aliases),
        type_text=written.text,
        default_text=default_text,
    )


def _read_literal(scanner: Scanner) -> Any:
    if scanner.at("["):
        return scanner.items("[", lambda: _read_literal(scanner), "]")
    for read in (read_number, read_string):
        if (value := read(scanner)) is not None:
            return value
    start, name = scanner.offset, scanner.read(NAME, "a default value")
    if name not in _SYMBOLS:
        raise CompileError(f"`{name[:80]}` is not a known default value", scanner.since(start))
    return _SYMBOLS[name]


def _as_default(literal: Any, written: WrittenType) -> Any:
    """The value that a kernel gets: `1` is `1.0` for a float, and `[1, 1]` for an `int[2]`."""

    def convert(value: Any, type: types.Type) -> Any:
        type = types.without_none(type)
        if isinstance(type, types.ListType) and isinstance(value, list):
            return [convert(item, type.element) for item in value]
        if type is types.FLOAT and isinstance(value, int):
            return float(value)
        if type is types.DEVICE and value == "cpu":
            return Device(value)
        return value

    if written.size is not None and isinstance(literal, int | float):
        literal = [literal] * written.size
    return convert(literal, written.type)
