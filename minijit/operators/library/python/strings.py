"""Strings. They count characters, as Python's do, where PyTorch's count bytes."""

from __future__ import annotations

import operator
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minijit.diagnostics import ExecutionError
from minijit.operators.declare import op
from minijit.registry import Trait

ANY_WHITESPACE = " \n\t\f\v"  # PyTorch's way to say "any"

_UNUSUAL_FIELD = re.compile(r"\{[0-9]*[^0-9:!}]")  # it may have more than a position for a name

_METHODS = {
    "() -> bool": "isspace isalpha isalnum isdigit isdecimal isnumeric isidentifier isprintable "
    "islower isupper istitle",
    "() -> str": "lower upper swapcase capitalize title",
    '(int width, str fillchar=" ") -> str': "center ljust rjust",
    "(int width) -> str": "zfill",
    "(int tabsize=8) -> str": "expandtabs",
    "(str old, str new, int max=-1) -> str": "replace",
    "(str separator) -> (str, str, str)": "partition rpartition",
    "(str? separator=None, int max=-1) -> str[]": "split rsplit",
    "(bool keepends=False) -> str[]": "splitlines",
    "(str[] values) -> str": "join",
}
_METHODS_BEYOND_PYTORCH = {
    "() -> bool": "isascii",
    "() -> str": "casefold",
    "(str affix) -> str": "removeprefix removesuffix",
    "(str? sep=None, int maxsplit=-1) -> str[]": "split rsplit",
    "(str substr, int start, int end) -> int": "find rfind index rindex count",
    "(str substr, int start, int end) -> bool": "startswith endswith",
}


def _declare_method(name: str, rest: str, kernel: Callable[..., Any] | None = None) -> None:
    method = name.partition("::")[2]
    schema = f"{name}.str(str self{'' if rest.startswith('()') else ', '}{rest[1:]}"
    op(schema, doc=f"`str.{method}`.")(kernel or getattr(str, method))


def _searching(method: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a search so that `end=-1`, PyTorch's default, means no limit. `py::` has Python's."""
    return lambda self, substr, start, end: method(self, substr, start, None if end == -1 else end)


def _stripping(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, chars: method(self, None if chars == ANY_WHITESPACE else chars)


for namespace, methods in (("aten", _METHODS), ("py", _METHODS_BEYOND_PYTORCH)):
    for rest, names in methods.items():
        for name in names.split():
            _declare_method(f"{namespace}::{name}", rest)
for name in ("find", "rfind", "index", "rindex", "count", "startswith", "endswith"):
    rest = f"(str substr, int start=0, int end=-1) -> {'bool' if 'with' in name else 'int'}"
    _declare_method(f"aten::{name}", rest, _searching(getattr(str, name)))
for name in ("strip", "lstrip", "rstrip"):
    rest = r'(str chars=" \n\t\f\v") -> str'
    _declare_method(f"aten::{name}", rest, _stripping(getattr(str, name)))
for name in ("startswith", "endswith"):
    op(f"py::{name}.any(str self, str[] choices) -> bool", doc=f"`str.{name}`, for a tuple.")(
        lambda self, choices, name=name: getattr(self, name)(tuple(choices))
    )

# The schema, the kernel, the description, and any traits.
_PLAIN: list[tuple[Any, ...]] = [
    ("aten::len.str(str s) -> int", len, "The number of characters.", Trait.NEVER_RAISES),
    ("aten::__getitem__.str(str s, int index) -> str", operator.getitem, "One character."),
    ("aten::add.str(str a, str b) -> str", operator.concat, "Both strings, joined."),
    ("aten::list(str t) -> str[]", list, "The characters."),
    ("aten::ord(str string) -> int", ord, "The code of a character."),
    ("aten::chr(int i) -> str", chr, "The character with a code."),
    ("aten::hex(int i) -> str", hex, "In base 16."),
    ("aten::oct(int i) -> str", oct, "In base 8."),
    ("aten::bin(int i) -> str", bin, "In base 2."),
    ("py::mul.left(str text, int n) -> str", operator.mul, "The string, `n` times."),
    ("py::mul.right(int n, str text) -> str", operator.mul, "The string, `n` times."),
    ("py::repr(t elem) -> str", repr, "`repr(elem)`."),
]
for schema, kernel, doc, *traits in _PLAIN:
    op(schema, doc=doc, traits=traits)(kernel)


def shown(value: Any) -> Any:
    """What to print for a value: itself, or a caught exception's message without its stack."""
    return value.message if isinstance(value, ExecutionError) else value


@op("aten::str(t elem) -> str")
def to_string(elem: Any) -> str:
    """`str(elem)`."""
    return str(shown(elem))


class _Formatter(string.Formatter):
    def get_field(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        # `{0.name}` would let a script, perhaps an archive's, read any Python attribute.
        if not name.isdigit():
            raise ValueError(f"the field {{{name}}} must be empty or the position of a value")
        return shown(args[int(name)]), name


@op("aten::format(str self, ...) -> str")
@op("py::format(str self, ...) -> str")
def format_values(self: str, *values: Any) -> str:
    """`self.format(...)`. Only the one in `py` stands for a format that has more than `{}`."""
    if _UNUSUAL_FIELD.search(self):
        return _Formatter().format(self, *values)
    return self.format(*map(shown, values))


@op("aten::percentFormat(str self, ...) -> str")
def percent_format(self: str, *values: Any) -> str:
    """`self % (...)`."""
    if len(values) == 1 and isinstance(values[0], dict) and "%(" in self:
        return self % values[0]
    return self % tuple(map(shown, values))
