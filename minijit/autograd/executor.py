"""Runs a function that takes gradients: by one of its traces if that fits, and else on the tape.

A trace has as constants the sizes and the numbers that have been the same in every call so far, and
the fields of the module that can be frozen. So a program whose sizes vary is traced twice.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from minijit.autograd import borrowed
from minijit.autograd.kernels import RUN, Interpreters
from minijit.autograd.outside import Outside, Place
from minijit.autograd.replay import MISSED, Replay, UntraceableError
from minijit.autograd.run import Run
from minijit.autograd.tensors import state_of
from minijit.autograd.trace import Trace
from minijit.ir.gradients import KEEPING, kinds_in
from minijit.locks import COMPILING
from minijit.tiers import freezing
from minijit.tiers.executor import Executor
from minijit.values import Instance, arrays_in, contents

_MOST_TRACES = 16  # a program that needs more decides too much at run time to gain from them
_MOST_CREDIT = 8
# Gradients serve simulations and optimisers, which take thousands of steps if they take a few.
_CREDIT_TO_COMPILE = 5


class GradientExecutor:
    """Stands in front of the function's usual executor, which never runs."""

    def __init__(self, usual: Executor, receiver: Instance | None) -> None:
        module = receiver if receiver and receiver.type.is_module else None
        self._usual, self._function, self._module = usual, usual.function, module
        self._interpreters = Interpreters(usual.callees.make_kernel)
        self._first_seen: dict[Place, Any] = {}
        self._varying: set[Place] = set()
        self._deoptimise()
        if module is not None:
            freezing.method_entered(self._function, module)

    def _deoptimise(self) -> None:
        self._replays: list[Replay] = []  # the one that ran last comes first
        self._frozen: freezing.Freezing | None = None
        self._traces_left = 0 if self._usual.backend == "interpreter" else _MOST_TRACES

    def run(self, *arguments: Any) -> Any:
        replays = self._replays
        for replay in list(replays):
            if (outside := replay.outside_for(arguments)) is None:
                continue
            result = replay(outside)
            replay.credit = min(replay.credit + (-1 if result is MISSED else 1), _MOST_CREDIT)
            if result is not MISSED:
                if replay.credit == _CREDIT_TO_COMPILE:
                    replay.executor.expect_many_calls()
                if replay is not replays[0]:
                    replays.sort(key=lambda each: each is not replay)
                return result
            if replay.credit < -_MOST_CREDIT:
                replays[:] = [each for each in replays if each is not replay]
        return self.run_on_tape(arguments, self._traces_left > 0)

    def executor_for(self, arguments: Sequence[Any]) -> tuple[Executor, Sequence[Any]] | None:
        """The executor of a trace for a call like this, and what it would be given."""
        for replay in self._replays:
            if outside := replay.outside_for(arguments):
                return replay.executor, outside.inputs
        return None

    def run_on_tape(self, arguments: Sequence[Any], is_traced: bool) -> Any:
        trace, replays, varying = Trace(is_traced), self._replays, set[Place]()

        def varies(place: Place, number: Any) -> bool:
            if self._first_seen.setdefault(place, number) != number:
                self._varying.add(place)
            if place in self._varying:
                varying.add(place)
            return place in varying

        run = Run(Outside(varies), trace, self._is_constant)
        self._traces_left -= is_traced
        result, outer = None, RUN.set(run)
        try:
            try:
                result = self._body(run, *map(run.take, arguments))
            finally:
                run.keep_states()
            if trace.is_open:
                name, backend = self._function.qualified_name, self._usual.backend
                replays.insert(0, Replay(run, result, varying, name, backend))
        except UntraceableError as error:
            trace.abandon(str(error))
        finally:
            RUN.reset(outer)
            result = run.without_symbols(result)
        failures = self._usual.callees.failures
        if trace.abandoned_for and (note := f"not traced: {trace.abandoned_for}") not in failures:
            failures.append(note)
        if self._module is not None:
            freezing.handed_out([result, *arguments[1:]])
        return result

    def _body(self, run: Run, *arguments: Any) -> Any:
        return self._interpreters[self._function](*arguments)

    @functools.cached_property
    def uses_grad(self) -> bool:
        """Whether it may read or change a tensor's `.grad`."""
        return not KEEPING.isdisjoint(kinds_in(self._function.graph.block, self._module))

    def sharing_states(self, pairs: Sequence[tuple[Any, Any]]) -> AbstractContextManager[None]:
        return borrowed.sharing_states(pairs, self.uses_grad)

    def _is_constant(self, owner: Instance, name: str) -> bool:
        from minijit.passes.freeze import can_be_constant, is_module

        if self._module is None:
            return False
        with COMPILING:
            if (frozen := self._frozen) is None:
                frozen = self._frozen = freezing.Freezing(self._module, self._deoptimise)
                self._own = {id(each) for each in contents(self._module)}
            value = owner.fields[name]
            if id(owner) not in self._own or not (is_module(value) or can_be_constant(value)):
                return False
            arrays = arrays_in(value)
            states = list(map(state_of, arrays))
            if any(
                each.grad is not None or (self.uses_grad and each.requires_grad) for each in states
            ):
                return False
            return frozen.is_fixed(owner, name) and all(map(frozen.is_frozen, arrays))
