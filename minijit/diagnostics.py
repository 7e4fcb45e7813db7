"""Places in the user's text, and the errors that point at them.

An error is data (a message, labelled spans, help) and is rendered here alone, when it is shown.
Working out a line and column can be slow, so a `Span` holds only a key that its `Source`
understands.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from minijit import pickles

_SHOWN_COLUMNS = 160
_SHOWN_FRAMES = 12


class Position(NamedTuple):
    """A stretch of one line of a source's text. Lines and columns count from 0."""

    line: int
    column: int
    width: int


@pickles.stored
class Source:
    """A named text. Its spans are keyed by (start, end) offsets."""

    is_program = False  # only a program's positions are worth a comment in a printed graph

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name, self.text, self.first_line = name, text, first_line

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def locate(self, key: Any) -> Position:
        start, end = key
        column = start - self.text.rfind("\n", 0, start) - 1
        return Position(self.text.count("\n", 0, start), column, end - start)


@pickles.stored
class Span(NamedTuple):
    """Where something was written. In inlined code, `caller` is the call that led there."""

    source: Source
    key: Any
    caller: Span | None = None

    @property
    def position(self) -> Position:
        return self.source.locate(self.key)

    @property
    def line(self) -> int:
        return self.position.line + self.source.first_line

    @property
    def line_text(self) -> str:
        return self.source.lines[self.position.line]

    def called_from(self, call: Span | None) -> Span:
        """This place as it is after being inlined at `call`."""
        caller = self.caller.called_from(call) if self.caller else call
        return Span(self.source, self.key, caller)

    def stack(self) -> Iterator[Span]:
        """This place and the calls that led to it, innermost first."""
        span: Span | None = self
        while span is not None:
            yield span
            span = span.caller

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.position.column + 1}"


@pickles.stored
class Label(NamedTuple):
    span: Span | None
    text: str


class Error(Exception):
    """The base of every failure that a user of minijit can cause."""

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        *,
        label: str = "",
        others: Sequence[Label] = (),
        notes: Sequence[str] = (),
        help: str = "",
    ) -> None:
        Exception.__init__(self, message)
        self.message, self.label, self.help = message, label, help
        self.others, self.notes = list(others), list(notes)
        self.stack: list[Span] = []  # innermost first
        self.add_frame(span)

    @property
    def span(self) -> Span | None:
        return self.stack[0] if self.stack else None

    def add_frame(self, span: Span | None) -> None:
        """Record the place that the error is now passing through."""
        if span is not None:
            self.stack.extend(span.stack())

    def headline(self) -> str:
        return self.message

    def __str__(self) -> str:
        lines = [self.headline()]
        if self.stack:
            lines += _excerpt(self.stack[0], self.label, self.others)
        for call in self.stack[1:_SHOWN_FRAMES]:
            lines += _excerpt(call, "called from here", ())
        if len(self.stack) > _SHOWN_FRAMES:
            lines.append(f"  ... and {len(self.stack) - _SHOWN_FRAMES} more calls")
        lines += [f"note: {note}" for note in self.notes]
        if self.help:
            lines.append(f"help: {self.help}")
        return "\n".join(lines)


class CompileError(Error):
    """A program, schema or graph cannot be compiled."""


class ArchiveError(Error):
    """A file cannot be loaded as an archive, or an object cannot be saved as one."""


class UnknownOperatorError(CompileError, LookupError):
    """No registered operator fits a name, signature or node."""


class ExecutionError(Error):
    """A compiled function was given bad arguments, or failed while it ran.

    Made by `execution_error`, it is also an instance of `kind`, the class that Python or eager
    PyTorch would have raised.
    """

    kind: type[Exception] = Exception
    kind_name = ""  # the qualified name of a class that the script raised

    @property
    def class_name(self) -> str:
        return self.kind_name.rpartition(".")[2] or self.kind.__name__

    def headline(self) -> str:
        return f"{self.class_name}: {self.message}" if self.message else self.class_name

    def __repr__(self) -> str:
        return f"{self.class_name}({self.message!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        kind = next(base for base in self.kind.__mro__ if "<locals>" not in base.__qualname__)
        return execution_error, (kind, self.message), self.__dict__


def execution_error(
    kind: type[Exception], message: str, span: Span | None = None
) -> ExecutionError:
    """An ExecutionError that `except kind` also catches."""
    return _execution_class(kind)(message, span)  # type: ignore[arg-type]


@functools.cache
def _execution_class(kind: type[Exception]) -> type[ExecutionError]:
    if issubclass(ExecutionError, kind):
        return ExecutionError
    return type("ExecutionError", (ExecutionError, kind), {"kind": kind, "__module__": "minijit"})


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A help line that offers similar names, or "" if there are none."""
    import difflib

    close = difflib.get_close_matches(name, sorted(set(candidates)), n=3, cutoff=0.7)
    return f"did you mean {' or '.join(f'`{each}`' for each in close)}?" if close else ""


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _excerpt(span: Span, label: str, others: Sequence[Label]) -> list[str]:
    """The lines that hold `span` and the `others`, each underlined and labelled."""
    source = span.source
    marks = [(span.position, "^", label)]
    marks += [(at.position, "-", text) for at, text in others if at and at.source is source]
    marks.sort(key=lambda mark: mark[0])
    margin = " " * max(2, len(str(marks[-1][0].line + source.first_line)))
    lines = [f"{margin}--> {span}", f"{margin} |"]
    previous = None
    for position, symbol, text in marks:
        whole = source.lines[position.line]
        skipped = max(0, position.column - _SHOWN_COLUMNS * 3 // 4)
        if previous is not None and position.line > previous + 1:
            lines.append("...")
        if position.line != previous or skipped:
            shown = whole[skipped : skipped + _SHOWN_COLUMNS].expandtabs(4)
            lines.append(f"{position.line + source.first_line:>{len(margin)}} | {shown}".rstrip())
        indent = len(whole[skipped : position.column].expandtabs(4))
        width = min(position.width, len(whole) - position.column, _SHOWN_COLUMNS - indent)
        lines.append(f"{margin} | {' ' * indent}{symbol * max(1, width)} {text}".rstrip())
        previous = position.line
    return lines
