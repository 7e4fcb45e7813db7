"""Runs one function on script values, and decides when to compile it.

A named backend is used from the first call. The default interprets until it has spent a share of
what compiling would cost (see `costs`), or is given so much data that one call will, and then takes
the best backend installed. Unless the calls come in a tight loop, that is done in the background.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

from minijit import background, limits
from minijit.backends.fallback import FallingBack
from minijit.interpreter.calls import Steps, run_steps
from minijit.ir import Function
from minijit.locks import COMPILING
from minijit.registry.runners import register_runner
from minijit.tiers import costs, freezing
from minijit.tiers.callees import Callees
from minijit.tiers.rehearsal import Rehearsal, containers_copied
from minijit.tiers.versions import Compiled, Compiler, Version, chosen_backend, key_of
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.backends.shelf import Shelf


class Executor(Compiler):
    """Runs a function on the tier that it has earned."""

    def __init__(
        self,
        function: Function,
        backend: str | None,
        module: Instance | None = None,
        callees: Callees | None = None,
        splits: int = 0,
        shelf: Shelf | None = None,
    ) -> None:
        backend = chosen_backend(backend) if callees is None else backend
        shared = callees or Callees(backend, Executor)
        super().__init__(function, backend, module, shared, splits, shelf)
        self._is_eager, self._pace = backend is not None, costs.Pace(is_method=module is not None)
        if module is None and callees is None:
            self.callees.executors[function, False] = self

    def run(self, *arguments: Any) -> Any:
        if self.backend == "interpreter":
            self._enter()
            return self._given_out(self.callees.interpreter(self.function)(*arguments), arguments)
        key, compiled = key_of(arguments), self.compiled
        version = compiled.versions.get(key)
        if version is None:
            patience = self._pace.start_call()
            version = self._version_if_due(key, arguments, patience)
            if version is None:
                return self._run_cold(key, arguments)
        compiled.latest = version
        return version.run(*arguments)

    def steps(self, *arguments: Any) -> Steps:
        """Start a call from another script function."""
        key = key_of(arguments)
        version = self.compiled.versions.get(key) or self._version_if_due(key, arguments, math.inf)
        return self._cold_steps(key, arguments) if version is None else version.steps(*arguments)

    def warm_up(self) -> None:
        """Take the fastest tier from now on."""
        self._is_eager = True

    def expect_many_calls(self) -> None:
        """Count compiling as earned. Unlike after `warm_up`, it may be done in the background."""
        self.compiled.spent = math.inf

    # The slower tiers.

    def _run_cold(self, key: Hashable, arguments: Sequence[Any]) -> Any:
        compiled, start = self.compiled, perf_counter()
        try:
            if compiled.job is not None:
                background.pause(self._pace.longest_pause)
            if compiled.job is None and (version := compiled.unready.get(key)):
                result = self._rehearse(compiled, key, version, arguments)
            else:
                result = run_steps(self._cold_steps(key, arguments))
            return self._given_out(result, arguments)
        finally:
            self._pace.end_call(perf_counter() - start)
            if compiled.job is not None:
                background.resume()

    def _given_out(self, result: Any, arguments: Sequence[Any]) -> Any:
        """Report the arrays that an uncompiled method lets out: no analysis has found them yet."""
        if self._module is not None:
            freezing.handed_out([result, *arguments[1:]])
        return result

    def _cold_steps(self, key: Hashable, arguments: Sequence[Any]) -> Steps:
        """Run a call on a slower tier, and count its time towards compiling."""
        compiled, start = self.compiled, perf_counter()
        draft = compiled.drafts.get(key)
        steps = (draft and draft.steps) or self.callees.interpreter(self.function).steps
        try:
            return (yield steps(*arguments))
        finally:
            taken = perf_counter() - start
            # The first call also compiles callees and imports kernels, so it counts for little.
            is_first = compiled.spent is None
            counted = min(taken, costs.LEAST_WAIT / 2) if is_first else taken
            compiled.spent = (compiled.spent or 0) + counted

    def _rehearse(
        self, compiled: Compiled, key: Hashable, version: Version, arguments: Sequence[Any]
    ) -> Any:
        """Answer a call with a version that is not ready. It is, once a call leaves no chore."""
        rehearsal = Rehearsal(self.callees, compiled.rehearsed)
        try:
            return run_steps(rehearsal.steps(version, *arguments))
        finally:
            if rehearsal.chores:
                self._in_background(compiled, rehearsal.chores)
            elif compiled.unready.pop(key, None):
                compiled.versions.setdefault(key, version)

    # Moving up.

    def _version_if_due(
        self, key: Hashable, arguments: Sequence[Any], patience: float
    ) -> Version | None:
        """The version to run, if it is due and takes no longer than `patience` to get."""
        self._enter()
        if self._is_eager:
            return self.version_for(arguments)
        compiled = self.compiled
        if not self._wait_for_job(compiled, patience):
            return None
        if self._may_be_stored and key not in compiled.sought:
            with COMPILING:
                if version := self._restore(self._key_and_examples(arguments)[0]):
                    return version
        if version := compiled.versions.get(key):  # another thread has just made it
            return version
        if key in compiled.unready:
            return self.version_for(arguments) if patience == math.inf else None
        foreseen = costs.foreseen(self.function, arguments)
        spent = max(compiled.spent or 0, foreseen)
        if spent < costs.LEAST_WAIT and None not in compiled.versions:
            return None
        own_key, examples = self._key_and_examples(arguments)
        if patience == math.inf or foreseen >= costs.LEAST_WAIT or examples is None:
            return None if self.compile_if_due(arguments, spent) else self.version_for(arguments)
        if spent >= self._next_wait(own_key):
            advance = self._advance_locked
            work = functools.partial(advance, key, containers_copied(examples), spent, False)
            self._in_background(compiled, [work])
            self._wait_for_job(compiled, patience)
        return None

    def compile_if_due(self, arguments: Sequence[Any], spent: float) -> float:
        """Compile as far as `spent` seconds justify. Gives the seconds needed, or 0 if done."""
        key, examples = self._key_and_examples(arguments)
        if key in self.compiled.versions:
            return 0
        wait = self._next_wait(key)
        return wait if spent < wait else self._advance_locked(key, examples, spent, True)

    def _advance_locked(
        self, key: Hashable, examples: Sequence[Any] | None, spent: float, is_ready: bool
    ) -> float:
        with COMPILING, limits.deep_recursion():
            return self._advance(key, examples, spent, is_ready)[1]

    def _next_wait(self, key: Hashable) -> float:
        """The seconds that must have been spent for the next stage of compiling."""
        draft = self.compiled.drafts.get(key)
        return self._wait_to_optimise if draft is None else max(draft.wait, self._wait_to_optimise)

    @functools.cached_property
    def _wait_to_optimise(self) -> float:
        return costs.wait_to_optimise(self.function)

    def _in_background(self, compiled: Compiled, chores: Sequence[Callable[[], object]]) -> None:
        def work() -> None:
            for chore in chores:
                with FallingBack("compiling in the background", self.callees.failures.append):
                    chore()

        background.pause(self._pace.longest_pause)  # until this call waits or ends
        compiled.job = background.Job(work)

    def _wait_for_job(self, compiled: Compiled, seconds: float) -> bool:
        """Wait for up to so long, and say whether nothing is being compiled now."""
        if (job := compiled.job) is not None and job.wait(seconds):
            compiled.job = None
        return compiled.job is None


register_runner(lambda function: Executor(function, None).run, speed=1)
