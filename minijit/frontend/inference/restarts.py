"""Emitting again, once a guess has proved wrong.

Some types depend on code further down: that of `[]` on its first `append`, that of a loop's
variable on the loop's body. The emitter guesses, and when it finds out better it records that and
raises `Restart`. Then the code is emitted again from the statement that guessed.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from minijit import limits
from minijit.frontend.parsing import syntax
from minijit.ir import Node

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter, State

_CHECKPOINTS_KEPT = 32  # a guess further back than these starts the whole function again


class Restart(Exception):
    """Something was learnt that the code emitted so far did not know."""

    def __init__(self, key: Hashable) -> None:
        self.key = key


class Learnt:
    """What has been found out about one function, and which statement first asked for each."""

    def __init__(self) -> None:
        self.facts: dict[Hashable, Any] = {}
        self.asked_by: dict[Hashable, int] = {}
        self.statement = 0

    def get(self, key: Hashable, guess: Any = None) -> Any:
        self.asked_by[key] = min(self.asked_by.get(key, self.statement), self.statement)
        return self.facts.get(key, guess)

    def __contains__(self, key: Hashable) -> bool:
        return self.get(key) is not None


class _Checkpoint(NamedTuple):
    statement: int
    last: Node
    state: State
    edges: int
    unsettled: int


def emit_body(e: Emitter, body: Sequence[syntax.Syntax]) -> None:
    """Emit a function's own statements."""
    kept, position = deque[_Checkpoint](maxlen=_CHECKPOINTS_KEPT), 0
    while position < len(body):
        e.learnt.statement, edges = position, e.frames[-1].edges
        kept.append(
            _Checkpoint(position, e.before.previous, e.state.copy(), len(edges), len(e.unsettled))
        )
        e.statements_left = limits.UNROLLED_STATEMENTS + 10 * sum(
            1 for _ in syntax.walk(body[position])
        )
        try:
            e.statements([body[position]])
            position += 1
        except Restart as restart:
            position = e.learnt.asked_by.get(restart.key, -1)
            if position < kept[0].statement or e.has_declared_fields:
                raise
            while (point := kept.pop()).statement > position:
                continue
            while e.before.previous is not point.last:
                e.before.previous.remove()
            del edges[point.edges :], e.unsettled[point.unsettled :]
            e.state, e.cells = point.state, {}
