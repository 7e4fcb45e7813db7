"""Comprehensions and generator expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from minijit.frontend.builtins import iterators
from minijit.frontend.constructs import assignment, displays
from minijit.frontend.emit import conditions, flow, loops
from minijit.frontend.emit.scopes import Scope
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Iteration, Streamed, SugaredValue, Unrolled
from minijit.frontend.sugar.static import StaticTuple
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


class _Clauses:
    """A comprehension's loops and filters. Only the first iterable is evaluated at once."""

    def __init__(self, e: Emitter, node: syntax.Comprehension) -> None:
        self.e, self.node, first = e, node, node.clauses[0].iterable
        self.first = e.expression(first).iterate(e, e.place(first))
        self.scope = Scope(e.scope.definition, e.scope, True, caller=e.scope.caller)
        self.is_plain = len(node.clauses) == 1 and not node.clauses[0].filters

    def assign(self, clause: syntax.Clause, item: SugaredValue) -> None:
        with self.e.inside(self.scope), self.e.placed(self.e.place(clause.target)):
            assignment.assign(self.e, clause.target, item)

    def elements(self, hints: Sequence[Type | None] = (None, None)) -> Args:
        with self.e.inside(self.scope):
            return [self.e.expression(each, hint) for each, hint in zip(self.node.elements, hints)]

    def run(self, body: Callable[[], object], code: Any) -> None:
        """Emit `body` inside the loops and filters, but in the scope of whoever asks."""
        e = self.e

        def nest(clauses: Sequence[syntax.Clause], iteration: Iteration) -> None:
            def turn(item: SugaredValue) -> None:
                self.assign(clauses[0], item)
                with e.inside(self.scope):
                    for test in clauses[0].filters:
                        passed = conditions.condition(e, test)
                        flow.branch(e, passed, lambda: None, lambda: flow.leave(e, "continue"))
                    source = clauses[1].iterable if clauses[1:] else None
                    inner = e.expression(source).iterate(e, e.place(source)) if source else None
                if inner is None:
                    body()
                else:
                    nest(clauses[1:], inner)

            with e.inside(self.scope):
                place = e.place(clauses[0].target)
            with e.placed(place):
                loops.for_each(e, iteration, turn, code)

        nest(self.node.clauses, self.first)


def generator(e: Emitter, node: syntax.Comprehension) -> SugaredValue:
    clauses = _Clauses(e, node)

    def element(item: SugaredValue) -> SugaredValue:
        clauses.assign(node.clauses[0], item)
        return clauses.elements()[0]

    def run(body: Callable[[SugaredValue], object], code: Any) -> None:
        clauses.run(lambda: body(clauses.elements()[0]), code)

    iteration = iterators.mapped(e, clauses.first, element) if clauses.is_plain else Streamed(run)
    return iterators.Lazy.of(e, "a generator", iteration)


def comprehension(e: Emitter, node: syntax.Comprehension, expected: Type | None) -> SugaredValue:
    """Emit a list, set or dict comprehension.

    A list over a known number of items is unrolled, so may hold what a graph cannot, such as
    modules.
    """
    hint, clauses = displays.hinted(node.kind, expected), _Clauses(e, node)
    hints, first = hint.parts if hint else (None, None), clauses.first
    is_counted = isinstance(first, Unrolled) and first.items and not first.may_end_early
    if clauses.is_plain and node.kind == "list" and is_counted:
        items: list[SugaredValue] = []
        clauses.run(lambda: items.append(clauses.elements(hints)[0].stored(e)), node)
        is_fixed = not all(item.is_first_class for item in items)
        return StaticTuple(items) if is_fixed else e.wrap(displays.list_of(e, items, hint))
    collector = displays.Collector(e, node.kind, hint)
    clauses.run(lambda: collector.add(clauses.elements(hints)), node)
    return e.wrap(collector.value)
