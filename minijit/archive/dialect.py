"""Where the printed dialect is not Python, and how it becomes Python.

Its strings are bytes, so `"\\303\\251"` is one letter. And an attribute may be named by a keyword,
as in `self.lambda`, which happens whenever a `ModuleDict` has such a key.
"""

from __future__ import annotations

import keyword
import re

STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')

_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v"))
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_KEYWORD_ATTRIBUTE = re.compile(rf"{STRING.pattern}|\.({'|'.join(keyword.kwlist)})\b")
_NAME_CHARACTER = re.compile(r"[\w.]")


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
    """The text of a function, with each line where it was."""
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
