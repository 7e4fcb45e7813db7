"""How long the default backend runs code slowly before it pays for compiling.

Compiling has two stages. The cost of optimising is known from the size of the inlined graph, and
that of machine code only from what is left of it. Each stage waits until the code has run for a
share of its cost, so no call is held up for much longer than the program has already taken.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from minijit import limits
from minijit.backends import native
from minijit.ir import Function, Graph
from minijit.ir.function import callee

# The least wait, in seconds. It is about what the smallest compilation costs.
LEAST_WAIT = 0.03
# Less than 1, since code that has run for so long mostly runs for far longer.
_SHARE = 1 / 6
_SECONDS_TO_OPTIMISE_A_NODE = 1e-4
_SECONDS_FOR_AN_ELEMENT = 1e-9  # in one node
_SHORTEST_GAP = 0.002  # between calls, that is of use to the compiler
_LONGEST_BURST = 100  # of calls


def wait_to_optimise(function: Function) -> float:
    """The seconds to interpret before running the passes."""
    with limits.deep_recursion():
        return _wait(_inlined_size(function, {}) * _SECONDS_TO_OPTIMISE_A_NODE)


def wait_to_lower(optimised: Graph) -> float:
    """The seconds to run before making machine code.

    Past a cost of a second the share grows, up to the whole, since such a pause is felt.
    """
    cost = native.seconds_to_compile(optimised)
    return _wait(cost * min(max(cost, 1), 1 / _SHARE))


def _wait(cost: float) -> float:
    return max(LEAST_WAIT, cost * _SHARE)


class Pace:
    """Tells from how calls arrive how long one of them may wait for the compiler.

    With time between the calls, as in a service, the compiler has that. A call waits only for what
    it takes to give the compiler half of all the time. Calls that follow one another at once are a
    batch, for which only the total time counts. But a model's first calls may be a burst of
    requests. Each of those waits for half of what the first one took, or of what the burst has.
    """

    def __init__(self, is_method: bool) -> None:
        self._burst = _LONGEST_BURST if is_method else 0
        self._first = self._usual = 0.0  # seconds: of the first call, and of the quickest
        self._ended = self._burst_began = 0.0
        self._in_a_row = 0

    def start_call(self) -> float:
        """The seconds that the call which now starts may wait."""
        now = perf_counter()
        gap = now - self._ended
        self._in_a_row = self._in_a_row + 1 if gap < _SHORTEST_GAP else 0
        if self._in_a_row > self._burst:
            return math.inf
        if self._in_a_row <= 1:
            self._burst_began = now
        most = max(LEAST_WAIT, (self._first - self._usual) / 2, (now - self._burst_began) / 2)
        return most if self._in_a_row else min(max(self._usual - gap, 0), most)

    def end_call(self, seconds: float) -> None:
        self._first, self._usual = self._first or seconds, min(self._usual or seconds, seconds)
        self._ended = perf_counter()

    @property
    def longest_pause(self) -> float:
        """For how long the compiler is to stand still during a call."""
        return LEAST_WAIT + 3 * self._usual


def foreseen(function: Function, arguments: Sequence[Any]) -> float:
    """The seconds to credit a call on large arrays with before it runs: a share of a guess."""
    largest = max((each.size for each in arguments if type(each) is np.ndarray), default=0)
    if largest <= 100_000:
        return 0
    return float(largest * len(function.graph.nodes) * _SECONDS_FOR_AN_ELEMENT * _SHARE)


def _inlined_size(function: Function, known: dict[Function, int]) -> int:
    """Count the nodes after inlining. A callee that is not compiled yet counts as one."""
    from minijit.passes.inlining import MOST_NODES

    if function not in known:
        known[function] = size = 0  # a call that recurses stays a call
        for node in function.graph.walk():
            called = callee(node)
            size += _inlined_size(called, known) if called and called.is_compiled else 1
        known[function] = min(size, MOST_NODES)
    return known[function]
