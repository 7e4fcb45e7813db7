"""Numbers and strings, read and printed as PyTorch spells them in schemas and graphs."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Callable
from typing import Any

from minijit.diagnostics import CompileError
from minijit.schemas.scanner import Scanner
from minijit.values import INT_MAX, INT_MIN, Device

_REAL = r"(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf|nan)"
_NUMBER = re.compile(rf"-?{_REAL}(?:[-+]{_REAL}j|j)?(?!\w)")
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_ESCAPES = dict(zip("\\\"'\a\b\f\n\r\t\v", "\\\"'abfnrtv"))
_UNESCAPES = {letter.encode(): char.encode() for char, letter in _ESCAPES.items()}
# PyTorch prints the bytes of non-ASCII text as negative octal digits, which fall below "0".
_ESCAPE = re.compile(rb"\\([)-7]{3}|.)", re.DOTALL)


def read_number(scanner: Scanner) -> int | float | complex | None:
    start = scanner.offset
    found = scanner.match(_NUMBER)
    if found is None:
        return None
    text = found[0]
    if not text.lstrip("-").isdigit():
        return complex(text) if text.endswith("j") else float(text)
    if len(text) > 20 or not INT_MIN <= int(text) <= INT_MAX:
        raise CompileError("this integer does not fit in 64 bits", scanner.since(start))
    return int(text)


def read_string(scanner: Scanner) -> str | None:
    start = scanner.offset
    found = scanner.match(_STRING)
    if found is None:
        return None
    try:
        return unquote(found[0])
    except UnicodeDecodeError:
        raise CompileError("this string's escapes are not UTF-8", scanner.since(start)) from None


def unquote(literal: str) -> str:
    """The text of a quoted string, whose octal escapes stand for UTF-8 bytes."""

    def unescape(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        if len(code) == 1:
            return _UNESCAPES.get(code, escape[0])
        return bytes([sum((digit - ord("0")) << n for digit, n in zip(code, (6, 3, 0))) % 256])

    data = _ESCAPE.sub(unescape, literal[1:-1].encode(errors="surrogatepass"))
    return data.decode(errors="surrogatepass")


def quote(text: str) -> str:
    def escape(char: str) -> str:
        if char in _ESCAPES:
            return "\\" + _ESCAPES[char]
        if char.isprintable():
            return char
        return "".join(f"\\{byte:03o}" for byte in char.encode(errors="surrogatepass"))

    return f'"{"".join(map(escape, text))}"'


def format_float(number: float) -> str:
    if number.is_integer() and abs(number) < 1e10:
        return f"{number:.0f}."
    text = f"{number:.17g}"
    return f"{text}." if text.lstrip("-").isdigit() else text


def _placeholder(value: Any) -> str:
    return f"<{'Tensor' if hasattr(value, 'ndim') else type(value).__name__}>"


def format_literal(value: Any, format_other: Callable[[Any], str] = _placeholder) -> str:
    """The text of a constant. `format_other` spells any value in it that has no literal."""

    def part(item: Any) -> str:
        return format_literal(item, format_other)

    match value:
        case enum.Enum():
            return f"{type(value).__name__}.{value.name}"
        case float():
            return format_float(value)
        case complex():
            sign = "-" if math.copysign(1, value.imag) < 0 else "+"
            return f"{format_float(value.real)}{sign}{format_float(abs(value.imag))}j"
        case str() | Device():
            return quote(str(value))
        case list():
            return f"[{', '.join(map(part, value))}]"
        case tuple():
            return f"({', '.join(map(part, value))}{',' if len(value) == 1 else ''})"
        case dict():
            pairs = (f"{part(key)}: {part(v)}" for key, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        case None | int():
            return str(value)
    return format_other(value)
