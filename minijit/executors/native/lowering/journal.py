"""What a kernel has overwritten in its arguments, so that it can decline without a trace.

The journal is a chain of saved pieces of memory, the newest first.
"""

from __future__ import annotations

from minijit.executors.native.form.expressions import Expr
from minijit.executors.native.form.statements import (
    Code,
    rare_procedure,
    word,
)
from minijit.executors.native.lowering.heap import move, resized
from minijit.executors.native.runtime.layout import WORD

_EARLIER, _ADDRESS, _SIZE, _SAVED = range(0, 4 * WORD, WORD)
_ENTRY_COST = 2048  # making an entry takes about as long as saving so many bytes


@rare_procedure
def preserve(
    code: Code, journal: Expr, budget: Expr, low: Expr, high: Expr, start: Expr, end: Expr
) -> None:
    """Save the bytes from `start` to `end`, if they are in the input that spans `low` to `high`.

    Once saving pieces has cost as much as saving the whole input, that is done instead, and
    `budget` goes below zero to say that nothing more is needed.
    """
    with code.when((start >= low) & (end <= high)):
        code.assign(word(budget), word(budget) - (end - start) - _ENTRY_COST)
        with code.when(word(budget) < 0):
            code.assign(start, low)
            code.assign(end, high)
        entry = resized(code, 0, _SAVED + end - start)
        for offset, value in ((_EARLIER, word(journal)), (_ADDRESS, start), (_SIZE, end - start)):
            code.assign(word(entry, offset), value)
        move(code, entry + _SAVED, start, end - start)
        code.assign(word(journal), entry)
    code.give(1)


@rare_procedure
def close(code: Code, journal: Expr, restoring: Expr) -> None:
    with code.repeat(word(journal).differs(0)):
        entry = code.let(word(journal))
        with code.when(restoring.differs(0)):
            move(code, word(entry, _ADDRESS), entry + _SAVED, word(entry, _SIZE))
        code.assign(word(journal), word(entry, _EARLIER))
        code.call("PyMem_RawFree", entry)
