"""A cursor over schema or graph text, with errors that point at where it stands."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from minijit import limits
from minijit.diagnostics import CompileError, Source, Span

T = TypeVar("T")

NAME = re.compile(r"[^\W\d]\w*")
DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
COUNT = re.compile(r"[0-9]{1,19}(?![0-9])")
_SPACE = re.compile(r"(?:\s+|#[^\n]*)*")
_TOKEN = re.compile(r"[\w%.]{1,40}|\S")


class Scanner:
    """Reads text token by token. It skips space and `#` comments after each token."""

    def __init__(self, name: str, text: str) -> None:
        if not isinstance(text, str):
            raise CompileError(f"the text must be a `str`, not `{type(text).__name__}`")
        if len(text) > limits.SOURCE_CHARACTERS:
            raise CompileError(f"the text is longer than {limits.SOURCE_CHARACTERS:,} characters")
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self.source = Source(name, self.text)
        self.offset = self.token_end = self._depth = 0
        self._move_past(0)

    def _move_past(self, end: int) -> None:
        space = _SPACE.match(self.text, end)
        assert space is not None
        self.token_end, self.offset = end, space.end()

    def at(self, token: str) -> bool:
        return self.text.startswith(token, self.offset)

    def take(self, token: str) -> bool:
        found = self.at(token)
        if found:
            self._move_past(self.offset + len(token))
        return found

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.offset)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = self.peek(pattern)
        if found:
            self._move_past(found.end())
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.expected(f"`{token}`")

    def read(self, pattern: re.Pattern[str], what: str) -> str:
        found = self.match(pattern)
        if found is None:
            raise self.expected(what)
        return found[0]

    def items(self, opening: str, read_item: Callable[[], T], closing: str) -> list[T]:
        """Read a bracketed list whose items are separated by commas."""
        self.expect(opening)
        items = []
        with self.nested():
            while not self.take(closing):
                items.append(read_item())
                if not self.take(",") and not self.at(closing):
                    raise self.expected(f"`,` or `{closing}`")
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > limits.TYPE_DEPTH:
            raise self.too_deep()
        yield
        self._depth -= 1

    def too_deep(self) -> CompileError:
        at = Span(self.source, (self.offset, self.offset + 1))
        return CompileError(f"this is nested more than {limits.TYPE_DEPTH} deep", at)

    def finish(self) -> None:
        if self.offset < len(self.text):
            raise self.expected("the end of the text")

    def since(self, start: int) -> Span:
        return Span(self.source, (start, self.token_end))

    def expected(self, what: str) -> CompileError:
        token = _TOKEN.match(self.text, self.offset)
        if token is None:
            at = Span(self.source, (self.token_end, self.token_end + 1))
            return CompileError(f"expected {what}, but the text ends", at)
        return CompileError(f"expected {what}, found `{token[0]}`", Span(self.source, token.span()))
