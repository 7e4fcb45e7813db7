"""What can be said before a loop about all of its turns.

In a `for` that nothing leaves early, an index such as `2 * i + 1` is within bounds in every turn if
it is in the first and the last. A kernel that fails leaves no trace, so it may as well fail before
the loop. Likewise the elements that `x[i] = ...` will overwrite can be saved all at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from minijit.backends.native.loops.form import expressions
from minijit.backends.native.loops.form.arithmetic import minimum
from minijit.backends.native.loops.form.expressions import TRUE, ZERO, Expr, select, walk
from minijit.backends.native.loops.form.statements import Block
from minijit.backends.native.loops.lowering.values import Memory

_LONGEST_STEP, _MOST_TURNS = 1 << 15, 1 << 47  # so that no index wraps round between the ends


class Claim(NamedTuple):
    """That `conditions` hold if `applies` does. Each has what says that failing it is hopeless."""

    applies: Expr
    conditions: Sequence[tuple[Expr, Expr]]


@dataclass(frozen=True)
class Turns:
    """The turns of a counted loop. No variable that it sets is older than `turn`."""

    turn: Expr
    start: Expr
    stop: Expr
    is_entered: Expr

    def _is_fixed(self, *values: Expr) -> bool:
        variables = (part for part in walk(values) if part.op == "variable" and not part.early)
        is_old = all(each.serial < self.turn.serial for each in variables)
        return is_old and not any(each.reads for each in values)

    def _at(self, turn: Expr, *values: Expr) -> list[Expr]:
        return expressions.replace(values, {self.turn: turn})

    def _step(self, value: Expr) -> Expr | None:
        """What each turn adds to the value, if that is always the same."""
        following, first = (self._at(each, value)[0] for each in (self.turn + 1, self.start))
        return following - value if self._is_fixed(following - value, first) else None

    def claim_before(self, claim: Claim) -> Claim | None:
        """What holds before the loop just if the claim does in each turn."""
        if not self._is_fixed(claim.applies):
            return None
        conditions = []
        for pair in claim.conditions:
            if self._is_fixed(*pair):
                conditions.append(pair)
                continue
            holds = pair[0]
            is_bounded = holds.op == "below" and self._is_fixed(holds.args[1])
            step = self._step(holds.args[0]) if is_bounded else None
            if step is None or step.value is None or abs(step.value) > _LONGEST_STEP:
                return None
            for turn in (self.start, self.stop - 1):
                holds, is_hopeless = self._at(turn, *pair)
                conditions.append((holds, is_hopeless))
            if abs(step.value) > 1:
                conditions.append((self.stop < _MOST_TURNS, TRUE))
        return Claim(claim.applies & self.is_entered, conditions)

    def all_of(self, target: Memory) -> Memory | None:
        """The memory that is the target in some turn, with a dimension for the turns."""
        step = self._step(target.offset)
        if step is None or not self._is_fixed(target.data, *target.sizes, *target.strides):
            return None
        count = select(self.is_entered, self.stop - self.start, 0)
        return replace(
            target,
            sizes=(minimum(count, 1) if step is ZERO else count, *target.sizes),
            strides=(step, *target.strides),
            order=(0, *(dim + 1 for dim in target.order)),
            offset=self._at(self.start, target.offset)[0],
        )


@dataclass
class ScriptLoop:
    """One of the script's loops, while its body is being lowered."""

    turns: Turns | None  # if it is counted
    outside: Block  # which it is added to last, so what has to run before it goes there
    follows_writes: bool  # to arguments
    body: Block = field(default_factory=list)
    has_checks: bool = False
    has_writes: bool = False
    # What its turns overwrite, each with the place to save that in, unless it is done beforehand.
    unsaved: list[tuple[Memory, Block, bool]] = field(default_factory=list)
