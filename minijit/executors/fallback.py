"""Keeps a fault in a faster backend from failing a call that a slower one can answer.

    with FallingBack("compiling a group", report.append):
        return compiled(graph)
    return None  # the slower way

The block must only prepare code. If it ran a part of the program, the slower way would repeat that.
The report is what `explain` shows. The tests replace `describe`, so that there a fault is fatal.
"""

from __future__ import annotations

from collections.abc import Callable
from traceback import walk_tb
from types import FrameType


class FallingBack:
    """A block that ends early, and tells `report`, if its `work` raises an exception."""

    def __init__(self, work: str, report: Callable[[str], None]) -> None:
        self._work, self._report = work, report

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception) or is_from_signal_handler(error):
            return False
        self._report(describe(self._work, error))
        return True


def describe(work: str, error: Exception) -> str:
    return f"a slower way is taken, since minijit failed in {work}: {type(error).__name__}: {error}"


def is_from_signal_handler(error: BaseException) -> bool:
    """Whether the application interrupted the work, as a timeout does, and so awaits the error."""
    # Not the frame that caught it: reading its variables would keep the error in a cycle.
    frames = [frame for frame, _ in walk_tb(error.__traceback__)][1:]
    return any(map(_is_signal_handler, frames))


def _is_signal_handler(frame: FrameType) -> bool:
    """A handler is known by its last argument, the frame that it interrupts."""
    caller = frame.f_back
    for value in frame.f_locals.values():
        last = value[-1] if type(value) is tuple and value else value
        if last is caller and caller is not None:
            return True
    return False
