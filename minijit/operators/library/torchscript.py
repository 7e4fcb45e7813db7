"""Operators on strings and dicts as PyTorch has them, where that is not as Python does.

Only code from an archive gets these. `prim::torchscript_len` is PyTorch's `aten::len`, and so on.
PyTorch's strings are UTF-8 bytes, and it knows the letters of ASCII alone. A piece of a character
is held as Python holds any byte that it cannot decode, as a lone surrogate.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable
from typing import Any

from minijit.operators.declare import op
from minijit.values import INT_MAX, TensorKey

PREFIX = "prim::torchscript_"

Kernel = Callable[..., Any]

# Each of these bytes ends a line, even where it is a part of another character.
_LINE_ENDS = b"\n\r\v\f\x1c\x1d\x1e\x85\xe2\x80\xa8\xa9"


@functools.lru_cache(maxsize=4)  # a loop over a long text indexes it again and again
def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _as_bytes(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_bytes, value))
    return _encoded(value) if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_as_text, value))
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _on_bytes(kernel: Kernel) -> Kernel:
    return lambda *arguments: _as_text(kernel(*map(_as_bytes, arguments)))


def _slice(text: bytes, start: int | None, end: int | None, step: int) -> bytes:
    return text[None if start == INT_MAX else start : None if end == INT_MAX else end : step]


def _bounds(text: bytes, start: int, end: int) -> tuple[int, int]:
    """A negative `end` counts from one past the end, so that -1 is the end."""
    size = len(text)
    return max(size + start, 0) if start < 0 else start, max(size + end + 1, 0) if end < 0 else end


def _window(text: bytes, start: int, end: int) -> bytes:
    if start > len(text):
        raise IndexError("the start is past the end of the string")
    return text[start:end]


def _finding(find: Kernel, must_find: bool) -> Kernel:
    def kernel(text: bytes, part: bytes, *bounds: int) -> int:
        start, end = _bounds(text, *bounds)
        position: int = find(_window(text, start, end) if end > start else b"", part)
        if position < 0 and must_find:
            raise ValueError("substring not found")
        return position if position < 0 else start + position

    return kernel


def _testing(test: Kernel) -> Kernel:
    def kernel(text: bytes, part: bytes, *bounds: int) -> bool:
        start, end = _bounds(text, *bounds)
        return bool(test(_window(text, start, end if end >= start else len(text)), part))

    return kernel


def _count(text: bytes, part: bytes, *bounds: int) -> int:
    if not part:
        raise ValueError("PyTorch cannot count an empty string")
    start, end = _bounds(text, *bounds)
    return text.count(part, start, end + len(part) - 1)  # a match need only begin before the end


def _replace(text: bytes, old: bytes, new: bytes, most: int) -> bytes:
    if not old:
        raise ValueError("PyTorch cannot replace an empty string")
    return text.replace(old, new, most)


def _split(text: bytes, separator: bytes | None, most: int) -> list[bytes]:
    if separator is None:
        return re.findall(b"[^ \t%b]+" % _LINE_ENDS, text)
    return text.split(separator, most)


def _lines(text: bytes, keep_ends: bool) -> list[bytes]:
    pieces = re.split(b"([%b])" % _LINE_ENDS, text)
    pieces = pieces if keep_ends else pieces[::2]
    return pieces if pieces[-1] else pieces[:-1]


def _center(text: bytes, width: int, fill: bytes) -> bytes:
    if width < 0:
        raise ValueError("the width is negative")
    return text.center(width, fill)


def _expand_tabs(text: bytes, size: int) -> bytes:
    """A new line does not start the columns again."""
    if size <= 0 and b"\t" in text:
        raise ValueError("the size of a tab must be positive")
    *pieces, last = text.split(b"\t")
    return b"".join(each + b" " * (size - len(each) % size) for each in pieces) + last


def _chr(code: int) -> bytes:
    chr(code)  # for its check
    return bytes([code % 256])


def _number(kind: Kernel) -> Kernel:
    def kernel(text: bytes) -> Any:
        if b"_" in text or text[-1:].isspace():
            raise ValueError(f"PyTorch does not read {_as_text(text)!r} as a number")
        number = kind(text)
        if kind is int and not -INT_MAX - 1 <= number <= INT_MAX:
            raise OverflowError(f"{_as_text(text)!r:.40} does not fit in a 64-bit int")
        return number

    return kernel


def _methods(names: str) -> dict[str, Kernel]:
    return {name: getattr(bytes, name) for name in names.split()}


_SEARCH = "(str self, str substr, int start, int end)"
_STRINGS: dict[str, dict[str, Kernel]] = {
    "(str self) -> int": {"len": len, "ord": ord, "Int": _number(int)},
    "(str self) -> float": {"Float": _number(float)},
    "(str self) -> bool": {
        **_methods("isspace isalpha isalnum isdigit islower isupper istitle"),
        "isdecimal": bytes.isdigit,
        "isnumeric": bytes.isdigit,
        "isidentifier": lambda text: text.isalnum() and not text[:1].isdigit(),
        "isprintable": lambda text: text.isascii() and text.decode().isprintable(),
    },
    "(str self) -> str": _methods("lower upper swapcase capitalize title"),
    "(str self) -> str[]": {"list": lambda text: [bytes([each]) for each in text]},
    "(int code) -> str": {"chr": _chr},
    "(str self, int n) -> str": {
        "__getitem__": lambda text, index: bytes([text[index]]),
        "zfill": lambda text, width: text.rjust(width, b"0"),
        "expandtabs": _expand_tabs,
    },
    "(str self, int? start, int? end, int step) -> str": {"slice": _slice},
    "(str self, str other) -> str": {"add": operator.add, **_methods("strip lstrip rstrip")},
    "(str self, str[] values) -> str": _methods("join"),
    "(str self, int width, str fillchar) -> str": {"center": _center, **_methods("ljust rjust")},
    "(str self, str old, str new, int max) -> str": {"replace": _replace},
    "(str self, str? separator, int max) -> str[]": {"split": _split},
    "(str self, bool keepends) -> str[]": {"splitlines": _lines},
    f"{_SEARCH} -> int": {
        "find": _finding(bytes.find, must_find=False),
        "rfind": _finding(bytes.rfind, must_find=False),
        "index": _finding(bytes.find, must_find=True),
        "rindex": _finding(bytes.rfind, must_find=True),
        "count": _count,
    },
    f"{_SEARCH} -> bool": {
        "startswith": _testing(bytes.startswith),
        "endswith": _testing(bytes.endswith),
    },
}
for signature, kernels in _STRINGS.items():
    for name, kernel in kernels.items():
        op(f"{PREFIX}{name}{signature}", doc=f"PyTorch's `{name}`, on bytes.")(_on_bytes(kernel))


def is_plain_format(template: str) -> bool:
    """Whether its only braces are `{}`, so that Python and PyTorch read it alike."""
    return not set("{}") & set(template.replace("{}", ""))


@op(f"{PREFIX}format(str self, ...) -> str")
def format_values(self: str, *values: Any) -> str:
    """PyTorch's `format`, to which any brace outside a `{}` is text."""
    first, *rest = self.split("{}")
    if len(values) < len(rest):
        raise IndexError("too few values for the format")
    return first + "".join(f"{value!s}{text}" for value, text in zip(values, rest))


@op(f"{PREFIX}popitem(Dict(k, t)(a!) self) -> ((k, t))")
def pop_oldest(self: dict[Any, Any]) -> tuple[Any, Any]:
    """PyTorch's `popitem`, which removes the first entry."""
    for key in self:
        return key.tensor if isinstance(key, TensorKey) else key, self.pop(key)
    raise KeyError("popitem(): dictionary is empty")
