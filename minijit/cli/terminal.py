"""Prints output and errors. Errors go to stderr, and colour is used only on a terminal."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from typing import TextIO

from minijit.diagnostics import Error

BOLD, DIM, RED, YELLOW, BLUE, CYAN = "1", "2", "1;31", "1;33", "34", "36"

# A style maps patterns to colours. At each place the first pattern that matches wins.
GRAPH = {r'"(?:[^"\\\n]|\\.)*"': YELLOW, r" # .*": DIM, r"%[\w.]+": CYAN, r"\b\w+::\w+": BOLD}
HEADINGS = {r"^\S.*": BOLD}
_DIAGNOSTIC = {
    r"\Aerror:": RED,
    r"\Awarning:": YELLOW,
    r"^(?:help|note):": CYAN,
    r"^ *(?:-->|\d* \|)": BLUE,
    r"(?<= )\^+(?= |$)": RED,
}
# A file's own text is shown in errors and listings, and must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class UsageError(Error):
    """The command line is wrong, whatever its files hold."""


def show(text: object, style: Mapping[str, str] | None = None, to: TextIO | None = None) -> None:
    stream = to or sys.stdout
    shown = str(text).rstrip("\n")
    if stream.isatty():
        shown = _CONTROL.sub(lambda found: repr(found[0])[1:-1], shown)
        if style and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            shown = _coloured(shown, style)
    print(shown, file=stream)


def report(problem: object, severity: str = "error", ending: str = "") -> None:
    if isinstance(problem, OSError) and problem.filename is not None:
        problem = f"{problem.filename}: {problem.strerror}"
    sys.stdout.flush()
    show(f"{severity}: {problem}", _DIAGNOSTIC, sys.stderr)
    sys.stderr.write(ending)


def _coloured(text: str, style: Mapping[str, str]) -> str:
    colours = ["", *style.values()]
    pattern = re.compile("|".join(f"({each})" for each in style), re.MULTILINE)
    return pattern.sub(
        lambda found: f"\033[{colours[found.lastindex or 0]}m{found[0]}\033[0m", text
    )
