"""`profile`: where a call's time goes, by source line and by operator."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from minijit.api.functions import function_of
from minijit.backends.fallback import FallingBack
from minijit.boundary.crossing import Crossing
from minijit.diagnostics import plural
from minijit.interpreter.calls import Runner, Steps
from minijit.interpreter.interpreter import Interpreter
from minijit.ir import Graph, Node
from minijit.ir.primitives import CALLS, RAISING
from minijit.tiers.versions import best_backend

_SECONDS = 0.1  # for which a function without effects is called again and again
_SHOWN_ROWS = 20
_SHOWN_COLUMNS = 70


class Row(NamedTuple):
    """What one line or one operator costs in one call."""

    name: str
    seconds: float
    nodes: int  # how many ran
    source: str = ""


@dataclass(frozen=True, repr=False)
class Profile:
    """Print it, or read its rows, of which the slowest come first."""

    name: str
    calls: int  # that each operator's figure is the best of
    lines: list[Row]
    operators: list[Row]
    backend: str
    backend_seconds: float | None  # None if the function has effects, and so was run only once

    @property
    def seconds(self) -> float:
        return sum(row.seconds for row in self.operators)

    def __str__(self) -> str:
        calls = plural(self.calls, "call")
        text = [f"{self.name}: {_duration(self.seconds)}, one operator at a time (best of {calls})"]
        if self.backend_seconds is not None:
            text.append(f"The {self.backend} backend takes {_duration(self.backend_seconds)}.")
        return "\n".join(
            text + self._table("line", self.lines) + self._table("operator", self.operators)
        )

    __repr__ = __str__

    def _table(self, title: str, rows: list[Row]) -> list[str]:
        shown, total = rows[:_SHOWN_ROWS], self.seconds or 1.0
        if rest := rows[_SHOWN_ROWS:]:
            seconds, count = sum(row.seconds for row in rest), sum(row.nodes for row in rest)
            shown.append(Row(f"{len(rest)} more", seconds, count))
        width = max((len(row.name) for row in shown), default=0)
        return ["", f"{'time':>10} {'share':>6} {'nodes':>8}  {title}"] + [
            f"{_duration(row.seconds):>10} {row.seconds / total:>6.1%} {row.nodes:>8}  "
            f"{row.name:<{width}}  {row.source[:_SHOWN_COLUMNS]}".rstrip()
            for row in shown
        ]


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1.0) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.2f} {unit}"


def profile(fn: Any, /, *args: Any, **kwargs: Any) -> Profile:
    """Time a call of a compiled function, or of a module's `forward`.

    Fused code has no lines, so the optimised graph is timed one operator at a time. A function
    that prints, draws random numbers or changes its arguments or its module is run just once.
    """
    function, args, kwargs = function_of(fn)._for_call(args, kwargs)
    executor, crossing, clock = function._executor, Crossing(), _Clock()
    arguments = function._script_arguments(crossing, args, kwargs)
    graph = function._function.graph
    with FallingBack("optimising", executor.callees.failures.append):
        graph = executor.optimised(arguments)
    run = Interpreter(graph, lambda node: clock.timed(node, executor.callees.make_kernel(node)))
    calls, backend_seconds = 1, None

    def timed_call() -> None:
        run(*arguments)
        clock.end_call()

    try:
        with np.errstate(all="ignore"):
            timed_call()
            if _can_repeat(graph):
                calls += len(_repeat(timed_call))
                executor.warm_up()
                function(*args, **kwargs)
                backend_seconds = min(_repeat(lambda: function(*args, **kwargs)))
    finally:
        crossing.write_back()
    lines, operators = clock.rows(_line_of), clock.rows(lambda node: (node.kind, ""))
    backend = executor.backend or best_backend()
    return Profile(function.__name__, calls, lines, operators, backend, backend_seconds)


def _repeat(call: Callable[[], object]) -> list[float]:
    times = [perf_counter()]
    while times[-1] - times[0] < _SECONDS:
        call()
        times.append(perf_counter())
    return [end - start for start, end in itertools.pairwise(times)]


def _can_repeat(graph: Graph) -> bool:
    from minijit.analysis.effects import Effects, written_inputs

    effects = Effects(graph)
    for node in graph.walk():
        if effects.has_effects(node) and not node.blocks and node.kind not in RAISING:
            written = written_inputs(node)
            is_random = node.operator is not None and node.operator.contract.side_effects
            if is_random or not written or any(map(effects.escapes, written)):
                return False
    return True


def _line_of(node: Node) -> tuple[str, str]:
    """The place and text of the innermost line of the user's program that led to a node."""
    stack = list(node.span.stack()) if node.span else []
    for span in (*(each for each in stack if each.source.is_program), *stack):
        return f"{PurePath(span.source.name).name}:{span.line}", span.line_text.strip()
    return "(no line)", ""


class _Clock:
    def __init__(self) -> None:
        self.seconds: defaultdict[Node, float] = defaultdict(float)
        self.counts: Counter[Node] = Counter()
        self.best: dict[Node, tuple[float, int]] = {}

    def end_call(self) -> None:
        """Keep each node's best: a mean would charge it for imports and for other processes."""
        for node, seconds in self.seconds.items():
            latest = seconds, self.counts[node]
            self.best[node] = min(self.best.get(node, latest), latest)
        self.seconds.clear()
        self.counts.clear()

    def timed(self, node: Node, kernel: Runner) -> Runner:
        """The kernel of a node, made to add its time to the clock."""

        def run(*inputs: Any) -> Any:
            start = perf_counter()
            try:
                return kernel(*inputs)
            finally:
                self._stop(node, start)

        def steps(*inputs: Any) -> Steps:
            start = perf_counter()
            try:
                return (yield kernel(*inputs))
            finally:
                self._stop(node, start)

        if node.kind == "prim::Constant":
            return kernel
        return steps if node.kind in CALLS else run

    def _stop(self, node: Node, start: float) -> None:
        self.seconds[node] += perf_counter() - start
        self.counts[node] += 1

    def rows(self, label: Callable[[Node], tuple[str, str]]) -> list[Row]:
        groups: defaultdict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
        for node, best in self.best.items():
            groups[label(node)].append(best)
        rows = [
            Row(name, sum(seconds for seconds, _ in bests), sum(n for _, n in bests), source)
            for (name, source), bests in groups.items()
        ]
        return sorted(rows, key=lambda row: -row.seconds)
