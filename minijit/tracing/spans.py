"""Finds the user's lines in the stack of traced code."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Iterable, Iterator
from types import FrameType

import sympy
import torch

from minijit.archive.exported.program import line_span
from minijit.diagnostics import Span

ENTRY = "_run_traced_code"  # the name of the method that calls the user's code

_LAYERS = os.path.dirname(torch.nn.modules.__file__) + os.sep
_MACHINERY = (
    *(os.path.dirname(file) + os.sep for file in (torch.__file__, sympy.__file__, __file__)),
    "<frozen",
    "<eval_with_key",
)


def frames() -> Iterator[FrameType]:
    """The stack, from the innermost frame."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def user_span() -> Span | None:
    """Where the traced code is now, with its callers."""
    stack = [(each.f_code.co_filename, each.f_lineno, each.f_code.co_name) for each in frames()]
    return span_of(stack[::-1])


def span_of(stack: Iterable[tuple[str, int, str]]) -> Span | None:
    """The span of a stack of files, lines and functions, the outermost first.

    PyTorch's own layers count only if the user's code is nowhere in it.
    """
    inside: list[tuple[str, int]] | None = None
    for file, line, function in stack:
        if function == ENTRY:
            inside = []
        elif inside is not None and not file.endswith("contextlib.py"):
            inside.append((file, line))
    own = [each for each in inside or () if not each[0].startswith(_MACHINERY)]
    own = [each for each in own if linecache.getline(*each)] or own[:1]
    span = None
    for file, line in own or [each for each in inside or () if each[0].startswith(_LAYERS)][-1:]:
        span = line_span(file, line, linecache.getline(file, line), span)
    return span
