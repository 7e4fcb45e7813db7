"""The strings and names of TorchScript's printed dialect, where it differs from Python.

Its strings are bytes, so `"\\303\\251"` is one letter. And an attribute may be named by a keyword,
as in `self.lambda`, which happens whenever a `ModuleDict` has such a key.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Collection

STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')

_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v"))
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_KEYWORD_ATTRIBUTE = re.compile(rf"{STRING.pattern}|\.({'|'.join(keyword.kwlist)})\b")
_NAME_CHARACTER = re.compile(r"[\w.]")
# Printed code uses these names, so no variable may hide them.
_DIALECT = """
    torch ops annotate unchecked_cast uninitialized fork CONSTANTS inf nan range print isinstance
    getattr bool int float complex str set number Tensor List Dict Set Tuple Optional Union Future
    Any Device Exception NoneType Enum NamedTuple
"""
_RESERVED = frozenset(_DIALECT.split())


def quote(text: str) -> str:
    """A string as a literal of the dialect."""
    data = text.encode(errors="surrogateescape")
    escaped = (chr(n) if 32 <= n < 127 and n not in b'"\\' else f"\\{n:03o}" for n in data)
    return f'"{"".join(escaped)}"'


def unquote(literal: str) -> str:
    def unescape(found: re.Match[bytes]) -> bytes:
        code = found[1]
        return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])

    data = _ESCAPE.sub(unescape, literal[1:-1].encode(errors="surrogateescape"))
    return data.decode(errors="surrogateescape")


def as_python(text: str) -> str:
    """Translate the text of a function to Python. Line numbers stay as they were."""
    text = STRING.sub(lambda found: _python_string(found[0]), text)
    return "\n".join(map(_without_keyword_attributes, text.split("\n")))


def _python_string(literal: str) -> str:
    if "\\" not in literal:
        return literal
    return '"' + unquote(literal).encode("unicode_escape").decode().replace('"', '\\"') + '"'


def _without_keyword_attributes(line: str) -> str:
    """`self.lambda` becomes `getattr(self, "lambda")`."""
    pieces: list[str] = []
    end = 0
    for found in _KEYWORD_ATTRIBUTE.finditer(line):
        if found[1] and _NAME_CHARACTER.match(line[found.start() - 1].replace(")", "_")):
            before = "".join(pieces) + line[end : found.start()]
            start = _start_of_operand(before)
            pieces, end = [before[:start], f'getattr({before[start:]}, "{found[1]}")'], found.end()
    return "".join(pieces) + line[end:]


def _start_of_operand(text: str) -> int:
    """Where the chain of names and calls that ends the text begins."""
    start, depth = len(text), 0
    while start and (depth or text[start - 1] == ")" or _NAME_CHARACTER.match(text[start - 1])):
        start -= 1
        depth += (text[start] == ")") - (text[start] == "(")
    return start


def is_plain(name: str) -> bool:
    """Whether both Python and PyTorch read it as a name."""
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


class NameScope:
    """Hands out valid names that are unique in one scope, and not in `outer`, which may grow."""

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
        return is_plain(name) and not (hides or name in _RESERVED or name in self.taken)
