"""Keeps a fault in a faster backend from failing a call that a slower one can answer.

    with FallingBack("compiling a group", report.append):
        return compiled(graph)
    return None  # the slower way

The block must only prepare code. If it ran a part of the program, the slower way would repeat that.
The report is what `explain` shows. The tests replace `describe`, so that there a fault is fatal.
"""

from __future__ import annotations

from collections.abc import Callable

from minijit.stack import is_from_signal_handler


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
