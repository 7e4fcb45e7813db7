"""Iterators. No graph holds one: its items are got inside the loop that goes through it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import Span
from minijit.frontend.constructs import displays
from minijit.frontend.emit import arithmetic, flow, loops
from minijit.frontend.emit.scopes import Key
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import (
    Args,
    Indexed,
    Iteration,
    Streamed,
    SugaredValue,
    Unrolled,
    Unusable,
    has_protocol,
)
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_HELP = "make a `list` of it"


@dataclass(frozen=True, eq=False)
class Lazy(SugaredValue):
    """An iterator. It keeps no position, so it can be gone through only once."""

    description: str
    iteration: Iteration
    unspent: Key  # a hidden variable, which is unusable on the paths that have gone through it
    holds_values = is_iterator = True

    @staticmethod
    def of(e: Emitter, description: str, iteration: Iteration) -> Lazy:
        return Lazy(description, iteration, e.hidden("<iterator>", SugaredValue()))

    def describe(self) -> str:
        return self.description

    def refuse(self, what: str, at: Span, help: str = "") -> Any:
        return super().refuse(what, at, help or _HELP)

    @property
    def is_counted(self) -> bool:
        """Whether the number of its items is known without running."""
        return isinstance(self.iteration, Unrolled) and not self.iteration.may_end_early

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        message = f"{self.description} can be gone through only once"
        spent = Unusable(message, help=_HELP)
        e.state.variables.get(self.unspent, spent).load(e, at)
        e.advance(self.unspent, spent, f"{message}: {_HELP}")
        return self.iteration

    def known_items(self, e: Emitter) -> Args | None:
        if not self.is_counted:
            return None
        items: list[SugaredValue] = []
        loops.for_each(e, self.iterate(e, e.span), items.append)
        return items

    def length(self, e: Emitter, at: Span) -> Value:
        raise self.refuse("has no length", at)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool | None:
        return has_protocol(Iterator, classes)

    def truth(self, e: Emitter, at: Span) -> Value:
        return e.constant(True)

    def operate(
        self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        if symbol not in ("in", "not in", "is", "is not"):
            raise self.refuse(f"cannot be an operand of `{symbol}`", e.span)
        return None

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        found = e.hidden("found", e.literal(False))

        def stop() -> None:
            e.bind(found, e.literal(True))
            flow.leave(e, "break")

        def look_at(other: SugaredValue) -> None:
            flow.branch(e, e.equals_any(item, [other]), stop, lambda: None)

        loops.for_each(e, self.iterate(e, at), look_at)
        return e.state.variables.pop(found).as_value(e, at)


def has_known_items(e: Emitter, iterable: SugaredValue) -> bool:
    """Whether `known_items` would give some. Asking this does not use up an iterator."""
    if isinstance(iterable, Lazy):
        return iterable.is_counted
    return iterable.known_items(e) is not None


def listed(e: Emitter, given: SugaredValue) -> SugaredValue:
    """A list of an iterator's items. Anything else is given as it is."""
    return e.wrap(displays.as_list(e, given, e.span)) if isinstance(given, Lazy) else given


def mapped(
    e: Emitter, inner: Iteration, transform: Callable[[SugaredValue], SugaredValue]
) -> Iteration:
    """What `transform`, which runs the script's code, makes of each item when it is asked for."""
    if isinstance(inner, Streamed):
        return Streamed(lambda body, code: inner.run(lambda item: body(transform(item)), code))
    return numbered(e, inner, lambda _, item: transform(item))._replace(computes=True)


def numbered(
    e: Emitter, inner: Iteration, make: Callable[[Value, SugaredValue], SugaredValue]
) -> Iteration:
    """What `make` gives for each position and item."""
    if isinstance(inner, Indexed):
        return inner._replace(item=lambda position: make(position, inner.item(position)))
    if isinstance(inner, Unrolled):

        def item(position: int) -> SugaredValue:
            return make(e.constant(position), inner.items[position]())

        return inner._replace(items=[functools.partial(item, n) for n in range(len(inner.items))])

    def run(body: Callable[[SugaredValue], object], code: Any) -> None:
        counter = Counter(e)
        inner.run(lambda item: body(make(counter.take(), item)), code)

    return Streamed(run)


class Counter:
    """Counts the items of a stream, in a hidden variable that its loops carry."""

    def __init__(self, e: Emitter) -> None:
        self.e, self.key = e, e.hidden("position", e.literal(0))

    @property
    def position(self) -> Value:
        return self.e.state.variables[self.key].as_value(self.e, self.e.span)

    def take(self) -> Value:
        """The position of the item at hand."""
        e, position = self.e, self.position
        e.bind(self.key, arithmetic.binary(e, "+", e.wrap(position), e.literal(1), e.span))
        return position


def first_of(e: Emitter, iterator: Lazy, count: int) -> SugaredValue:
    """A list of no more than so many items."""
    collector = displays.Collector(e, "list", None)

    def take(item: SugaredValue) -> None:
        collector.add([item])
        is_full = e.op("aten::eq", e.op("aten::len", collector.value), count)
        flow.branch(e, is_full, lambda: flow.leave(e, "break"), lambda: None)

    loops.for_each(e, iterator.iterate(e, e.span), take)
    return e.wrap(collector.value)
