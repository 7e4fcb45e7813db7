"""Reading strings, a character at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minijit.backends.native.loops.form.expressions import Expr, constant, select
from minijit.backends.native.loops.lowering.context import Context
from minijit.backends.native.loops.lowering.dispatch import rule
from minijit.backends.native.loops.lowering.heap import item
from minijit.backends.native.loops.lowering.values import Character, Text
from minijit.backends.native.loops.rules.lists import length_of
from minijit.backends.native.loops.rules.numbers import COMPARISONS

_LONGEST_CONSTANT = 128


def _code(value: Character | str) -> Expr | None:
    if isinstance(value, Character):
        return value.code
    return constant(ord(value)) if len(value) == 1 else None


@rule("len")
def length(context: Context, s: Text) -> Expr:
    return length_of(s.codes)


@rule("__getitem__")
def character_at(context: Context, s: Text, index: Expr) -> Character:
    position = context.position(index, length_of(s.codes))
    return Character(context.frame.let(item(s.codes.header, position)))


@rule("ord")
def code_of(context: Context, string: Character) -> Expr:
    return string.code


def compare(
    context: Context, a: Character | str, b: Character | str, *, test: Callable[[Expr, Expr], Expr]
) -> Any:
    first, second = _code(a), _code(b)
    return NotImplemented if first is None or second is None else test(first, second)


for name, test in COMPARISONS.items():
    rule(name, test=test)(compare)


@rule("find")
def find(context: Context, self: str, substr: Character) -> Any:
    if len(self) > _LONGEST_CONSTANT:
        return NotImplemented
    found = constant(-1)
    for position in reversed(range(len(self))):
        found = select(substr.code.equals(ord(self[position])), position, found)
    return found


# Code from an archive counts the bytes of UTF-8. In ASCII those are the characters.


@rule("prim::torchscript_len", plain=length, kind=Text)
@rule("prim::torchscript___getitem__", plain=character_at, kind=Text)
@rule("prim::torchscript_ord", plain=code_of, kind=Character)
def in_bytes(context: Context, arguments: Any, *, plain: Callable[..., Any], kind: Any) -> Any:
    if not isinstance(text := arguments[0], kind):
        return NotImplemented
    context.check(text.is_ascii if kind is Text else text.code < 128)
    return plain(context, *arguments)


@rule("prim::torchscript_find")
def find_byte(context: Context, self: str, substr: Character, start: int, end: int) -> Any:
    if not self.isascii() or (start, end) != (0, -1):
        return NotImplemented
    return find(context, self, substr)
