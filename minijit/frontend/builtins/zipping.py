"""Goes through several iterables in step, asking each for an item only when Python would."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import CompileError
from minijit.frontend.builtins import iterators
from minijit.frontend.constructs import displays
from minijit.frontend.emit import flow, loops
from minijit.frontend.sugar.base import Args, Indexed, Iteration, Streamed, SugaredValue, Unrolled
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Make = Callable[[Args], SugaredValue]


def zipped(e: Emitter, sources: Sequence[Iteration], make: Make, strict: bool = False) -> Iteration:
    """What `make` gives for each row of items."""
    if len(sources) < 2:
        return (
            iterators.numbered(e, sources[0], lambda _, x: make([x])) if sources else Unrolled([])
        )
    by_position = [each for each in sources if not isinstance(each, Streamed)]
    if len(by_position) < len(sources):
        return _beside_a_stream(e, sources, make, strict)
    rows = _Rows(e, by_position, make, strict)
    return rows.unrolled() if any(isinstance(s, Unrolled) for s in sources) else rows.indexed()


def require_even(e: Emitter, are_even: Value) -> None:
    e.require(are_even, "the arguments of `zip` differ in length", "builtins.ValueError")


def _length(e: Emitter, source: Indexed | Unrolled) -> Value:
    return source.length() if isinstance(source, Indexed) else e.constant(len(source.items))


class _Rows:
    """The rows of a `zip` whose sources all have positions."""

    def __init__(
        self, e: Emitter, sources: Sequence[Indexed | Unrolled], make: Make, strict: bool
    ) -> None:
        self.e, self.sources, self.make, self.strict = e, sources, make, strict
        self.counted = [each for each in sources if isinstance(each, Indexed)]
        self.computes = any(each.computes for each in sources)
        # Whether each is asked in its turn. That matters only if asking has an effect.
        self.is_in_turn = self.computes or any(each.at_end for each in self.counted)
        if strict and any(isinstance(s, Unrolled) and s.may_end_early for s in sources):
            raise CompileError("a strict `zip` needs a `list` here", e.span)

    def shortest(self) -> Value:
        lengths = [each.length() for each in self.counted]
        return functools.reduce(functools.partial(self.e.op, "prim::min"), lengths)

    def row(self, position: Value) -> SugaredValue:
        e, items = self.e, []
        for each in self.sources:
            if isinstance(each, Unrolled):
                if position.constant == len(each.items):
                    self.at_end(each)
                    flow.leave(e, loops.FINISHED)
                items.append(each.items[position.constant]())
                continue
            if self.is_in_turn:
                has_more = e.op("aten::lt", position, each.length())
                loops.finish_unless(e, has_more, functools.partial(self.at_end, each))
            items.append(each.item(position))
        return self.make(items)

    def at_end(self, ended: Indexed | Unrolled | None = None) -> None:
        e = self.e
        if isinstance(ended, Indexed) and ended.at_end:
            ended.at_end()
        if self.strict:
            first, *others = (e.op("prim::max", _length(e, each), 0) for each in self.sources)
            for other in others:
                require_even(e, e.op("aten::eq", first, other))

    def indexed(self) -> Indexed:
        first, may_grow = self.counted[0], any(each.may_grow for each in self.counted)
        if self.is_in_turn:
            at_end = functools.partial(self.at_end, first)
            return Indexed(first.length, self.row, first.may_grow, self.computes, at_end)
        return Indexed(
            self.shortest, self.row, may_grow, False, self.at_end if self.strict else None
        )

    def unrolled(self) -> Unrolled:
        e = self.e
        known = [each for each in self.sources if isinstance(each, Unrolled)]
        shortest = min(known, key=lambda each: len(each.items))
        count, earlier = len(shortest.items), self.sources[: self.sources.index(shortest)]
        is_even = not self.counted and all(len(each.items) == count for each in known)
        has_last_turn = any(each.computes for each in earlier) or (self.strict and not is_even)

        def row(number: int) -> SugaredValue:
            if self.counted and not self.is_in_turn and number < count:
                has_more = e.op("aten::lt", number, self.shortest())
                flow.branch(e, has_more, lambda: None, lambda: flow.leave(e, "continue"))
            elif not self.is_in_turn and number == count:
                self.at_end()
                flow.leave(e, loops.FINISHED)
            return self.row(e.constant(number))

        may_end = bool(self.counted) or has_last_turn or any(each.may_end_early for each in known)
        turns = [functools.partial(row, n) for n in range(count + 1 if has_last_turn else count)]
        return Unrolled(turns, self.computes, may_end)


def _beside_a_stream(
    e: Emitter, sources: Sequence[Iteration], make: Make, strict: bool
) -> Streamed:
    """`zip` with one stream, whose loops are the only ones. Other items are got by position."""
    place, stream = next((n, s) for n, s in enumerate(sources) if isinstance(s, Streamed))
    others = [_by_position(e, each) for n, each in enumerate(sources) if n != place]
    if strict or any(each.computes for each in others[:place]):
        raise _refusal(e)

    def run(body: Callable[[SugaredValue], object], code: Any) -> None:
        counter = iterators.Counter(e)

        def stop_unless_in(sources: Sequence[Indexed], position: Value) -> None:
            for each in sources:
                loops.finish_unless(e, e.op("aten::lt", position, each.length()), each.at_end)

        def turn(item: SugaredValue) -> None:
            position = counter.take()
            items = [*(each.item(position) for each in others[:place]), item]
            for each in others[place:]:
                stop_unless_in([each], position)
                items.append(each.item(position))
            body(make(items))
            stop_unless_in(others[:place], counter.position)

        def turn_or_break(item: SugaredValue) -> None:
            def to_its_end() -> None:
                turn(item)
                flow.leave(e, "continue")

            flow.region(e, to_its_end, (loops.FINISHED,))
            flow.leave(e, "break")

        def whole() -> None:
            stop_unless_in(others[:place], counter.position)
            loops.for_each(e, stream, turn_or_break, code)

        flow.region(e, whole, (loops.FINISHED,))

    return Streamed(run)


def _by_position(e: Emitter, source: Iteration) -> Indexed:
    if isinstance(source, Unrolled) and not source.computes:
        items = displays.collect(e, "list", source, lambda item: [item])
        source = e.wrap(items).iterate(e, e.span)
    if not isinstance(source, Indexed):
        raise _refusal(e)
    return source


def _refusal(e: Emitter) -> CompileError:
    message = "an iterator that filters, nests or chains cannot be kept in step with this"
    return CompileError(message, e.span, help="make a `list` of it")
