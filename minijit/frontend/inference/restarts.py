"""Restarts: emitting code again, once a guess has proved wrong.

Some types depend on code further down: that of `[]` on its first `append`, that of a loop's
variable on the loop's body. So the emitter guesses. When it finds out better, it records the fact
and raises `Restart`, and the code is emitted again from the statement that guessed. `guesses.py`
lists the facts, and says why this ends.

`run_steps` is the one driver. Its steps are the statements of a block, or a single attempt at a
whole function, constant, class or module tree.

Three things keep the work linear in the size of the program:

- Every block has its own checkpoints, so a restart goes back no further than it must.
- Facts that are found together, such as the types of a loop's variables, share one restart.
- After `revise`, an attempt goes on and finds the other guesses that are far from their uses.

Only a guess that cannot be seen to be wrong until another is right costs a further attempt.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

from minijit.diagnostics import CompileError
from minijit.frontend.inference.guesses import Fact, Guess

Step = TypeVar("Step")
Result = TypeVar("Result")

_CHECKPOINTS_KEPT = 32  # in each block. A guess further back restarts the enclosing statement
_NEARBY_GUESSES = 4  # `revise` goes back at once over fewer than these
_START = Guess[None]("start")  # asked first in each attempt, so before any block's checkpoints


class Restart(Exception):
    """Some guesses were wrong, so the code that depends on them has to be emitted again."""

    def __init__(self, learnt: Learnt, wrong: Iterable[Guess[Any]]) -> None:
        self.learnt, self.wrong = learnt, list(wrong)


class Learnt:
    """The facts that have been found out about one function, class or module tree."""

    def __init__(self) -> None:
        self.facts: dict[Guess[Any], Any] = {}
        # What the code emitted so far depends on, numbered in the order in which it first asked.
        self.asked: dict[Guess[Any], int] = {}
        self.is_stale = False  # the present attempt has gone on past a wrong guess

    def get(self, guess: Guess[Fact]) -> Fact | None:
        """The fact, if it is known. The code being emitted is noted as depending on it."""
        self.asked.setdefault(guess, len(self.asked))
        return self.facts.get(guess)

    def __contains__(self, guess: Guess[Any]) -> bool:
        return self.get(guess) is not None

    def record(self, guess: Guess[Fact], fact: Fact) -> None:
        """Record a fact. The caller restarts, if anything has relied on the guess."""
        self.facts[guess] = fact

    def restart(self, *wrong: Guess[Any]) -> NoReturn:
        raise Restart(self, wrong)

    def restart_if_stale(self) -> None:
        if self.is_stale:
            self.restart(_START)

    def learn(self, guess: Guess[Fact], fact: Fact) -> NoReturn:
        """Record a fact, and restart."""
        self.record(guess, fact)
        self.restart(guess)

    def revise(self, guess: Guess[Fact], fact: Fact, may_go_on: bool = True) -> None:
        """Record a fact, and restart: at once if the guess is near, or else after the attempt.

        If this returns, the caller puts the fact into effect for the code that follows. What the
        attempt emits is thrown away, but the facts that it finds are kept.
        """
        if not may_go_on or not (self.is_stale or self._is_far(guess)):
            self.learn(guess, fact)
        self.record(guess, fact)
        self.is_stale = True

    def _is_far(self, guess: Guess[Any]) -> bool:
        """Whether many guesses of its kind have followed it. Each may cost the same way back."""
        later = itertools.takewhile(lambda each: each != guess, reversed(self.asked))
        return sum(type(each) is type(guess) for each in later) >= _NEARBY_GUESSES

    def check_all(self, checks: Iterable[Callable[[], object]]) -> None:
        """Run checks that may each learn a fact, and then restart once for all of them."""
        wrong: list[Guess[Any]] = []
        for check in checks:
            try:
                check()
            except Restart as restart:
                if restart.learnt is not self:
                    raise
                wrong += restart.wrong
            except CompileError:
                if not wrong:  # otherwise a wrong guess may be its cause
                    raise
        if wrong:
            self.restart(*wrong)


class _Checkpoint(NamedTuple):
    position: int  # of the step that follows it
    asked: int  # how many guesses had been asked for
    restore: Callable[[], object]


def run_steps(
    learnt: Learnt,
    steps: Sequence[Step],
    run: Callable[[Step], object],
    save: Callable[[], Callable[[], object]],
) -> None:
    """Run each step. On a restart, go back to the step that first asked for a wrong guess.

    `save` is called before each step, and gives a function that undoes all that happens later.
    A restart that has to go back further than these steps is left to an enclosing call.
    """
    checkpoints, position = deque[_Checkpoint](maxlen=_CHECKPOINTS_KEPT), 0
    while position < len(steps):
        checkpoints.append(_Checkpoint(position, len(learnt.asked), save()))
        try:
            run(steps[position])
            position += 1
        except Restart as restart:
            first_wrong = min(learnt.asked.get(each, 0) for each in restart.wrong)
            if restart.learnt is not learnt or first_wrong < checkpoints[0].asked:
                raise
            while checkpoints[-1].asked > first_wrong:
                checkpoints.pop()
            position, asked, restore = checkpoints.pop()
            while len(learnt.asked) > asked:
                learnt.asked.popitem()
            restore()


def until_settled(learnt: Learnt, attempt: Callable[[], Result]) -> Result:
    """Call `attempt`, which starts from nothing each time, until all its guesses are right."""
    results: list[Result] = []

    def run(attempt: Callable[[], Result]) -> None:
        learnt.is_stale = False
        learnt.get(_START)
        try:
            results.append(attempt())
        except CompileError:
            if not learnt.is_stale:  # otherwise a wrong guess may be its cause
                raise
        learnt.restart_if_stale()

    run_steps(learnt, [attempt], run, save=lambda: results.clear)
    return results[0]
