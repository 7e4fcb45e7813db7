"""Why parts of a compiled function are slower than they might be."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from minijit.diagnostics import Span


class Remark(NamedTuple):
    """A note about a place in the source.

    Its line is worked out only when it is printed, because that parses the source again.
    """

    span: Span | None
    text: str

    def __str__(self) -> str:
        span = self.span
        place = f"{span.source.name}:{span.line}: " if span and span.source.is_program else ""
        return place + self.text


Report: TypeAlias = list[Remark | str]
