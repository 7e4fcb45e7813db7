"""The signature of an operator or script function, as data."""

from __future__ import annotations

import enum
import functools
from dataclasses import dataclass, replace
from typing import Any

from minijit import pickles
from minijit.schemas.literals import format_literal
from minijit.types import Type


@pickles.stored
class _Missing(enum.Enum):
    NO_DEFAULT = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Missing, (self.value,)


NO_DEFAULT = _Missing.NO_DEFAULT


@pickles.stored
@dataclass(frozen=True)
class Alias:
    """An annotation such as `(a!)` or `(a -> *)`.

    Values that share a set may share memory. `after` holds the sets that the value is in once
    the call returns, where `*` means anywhere: the value has escaped into a container.
    """

    before: tuple[str, ...]
    after: tuple[str, ...]
    writes: bool

    def __str__(self) -> str:
        moved = f" -> {'|'.join(self.after)}" if self.after != self.before else ""
        return f"({'|'.join(self.before)}{'!' if self.writes else ''}{moved})"


@pickles.stored
@dataclass(frozen=True, eq=False)
class Argument:
    """A parameter or a result."""

    name: str
    type: Type
    default: Any = NO_DEFAULT
    keyword_only: bool = False
    positional_only: bool = False
    collects: str = ""  # "*" or "**" for a script function's star parameters
    size: int | None = None  # the N of `int[N]`, which one number fills
    aliases: tuple[Alias, ...] = ()  # of the value and of what it holds
    # As the schema spelled them: `SymInt[2]` is an `int[]`, and its default `1` is `[1, 1]`.
    type_text: str = ""
    default_text: str = ""

    @property
    def has_default(self) -> bool:
        return self.default is not NO_DEFAULT

    @property
    def is_written(self) -> bool:
        return any(alias.writes for alias in self.aliases)

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.is_written

    def __str__(self) -> str:
        text = f"{self.type_text or self.type} {self.collects}{self.name}".rstrip()
        if self.has_default:
            text += f"={self.default_text or format_literal(self.default)}"
        return text


@pickles.stored
@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    name: str  # with its namespace: "aten::add"
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]
    overload: str = ""
    any_arguments: bool = False  # `...` follows the arguments
    any_returns: bool = False

    @functools.cached_property
    def signature(self) -> str:
        """The canonical text: no defaults, annotations, overload name or names of results."""
        arguments = [f"{each.type} {each.name}" for each in self.arguments]
        return self._format(self.name, arguments, [str(each.type) for each in self.returns])

    @property
    def writes(self) -> bool:
        return any(argument.is_written for argument in self.arguments)

    def with_argument(self, index: int, **changes: Any) -> Schema:
        arguments = list(self.arguments)
        arguments[index] = replace(arguments[index], **changes)
        return replace(self, arguments=tuple(arguments))

    def _format(self, name: str, arguments: list[str], returns: list[str]) -> str:
        keywords = [n for n, each in enumerate(self.arguments) if each.keyword_only]
        if keywords:
            arguments.insert(keywords[0], "*")
        arguments += ["..."] if self.any_arguments else []
        returns += ["..."] if self.any_returns else []
        results = ", ".join(returns)
        # One result needs no brackets, unless it is a tuple, which would read as several results.
        if len(returns) != 1 or results.startswith("("):
            results = f"({results})"
        return f"{name}({', '.join(arguments)}) -> {results}"

    def __str__(self) -> str:
        name = f"{self.name}.{self.overload}" if self.overload else self.name
        return self._format(name, list(map(str, self.arguments)), list(map(str, self.returns)))

    def __repr__(self) -> str:
        return f"<schema {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(self.signature)
