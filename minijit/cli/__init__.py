"""The `minijit` command.

`usage` reads the command line, and `commands` has a function for each command. A command fails by
raising: its error is printed and given an exit status here alone.
"""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence

from minijit.cli import terminal, usage
from minijit.diagnostics import Error


def main(words: Sequence[str] | None = None) -> int:
    """Give the exit status: 1 for a bad program or file, and 2 for bad usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a script's strings can be anything
    options = usage.parse(sys.argv[1:] if words is None else words)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: terminal.report(message, "warning")
            status: int | None = options.command(options)
        sys.stdout.flush()
        return status or 0
    except terminal.UsageError as error:
        terminal.report(error)
        return 2
    except BrokenPipeError:  # as under `| head`: Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Error, OSError) as error:
        terminal.report(error)
        return 1
    except KeyboardInterrupt:
        return 130
