"""`range`, `zip`, `enumerate` and their kin. They exist only as the loops that go through them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.builtins import basics, iterators, ordering
from minijit.frontend.constructs import displays
from minijit.frontend.eager import converted_globals
from minijit.frontend.emit import arithmetic, conditions, flow, loops
from minijit.frontend.inference import guesses
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import (
    Args,
    Indexed,
    Iteration,
    Streamed,
    SugaredValue,
    Unrolled,
    giving,
    has_protocol,
)
from minijit.frontend.sugar.static import Spread, StaticTuple
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_LONGEST_UNROLLED = 1000  # turns of a loop over a constant range
Make = Callable[[Args], SugaredValue]


def _is(value: Value, number: int) -> bool:
    return value.is_constant and value.constant == number


@dataclass(frozen=True)
class Range(SugaredValue):
    start: Value
    stop: Value
    step: Value
    holds_values = True

    def describe(self) -> str:
        return "a range"

    @property
    def constant(self) -> range | None:
        bounds = self.start, self.stop, self.step
        is_known = all(each.is_constant for each in bounds) and self.step.constant != 0
        return range(*(each.constant for each in bounds)) if is_known else None

    def as_value(self, e: Emitter, at: Span) -> Value:
        return displays.as_list(e, self, at)

    def as_text(self, e: Emitter, at: Span) -> Value:
        step = flow.choose(
            e,
            e.op("aten::eq", self.step, 1),
            lambda: e.literal(""),
            lambda: e.wrap(e.op("aten::format", ", {}", self.step)),
        )
        bounds = self.start, self.stop, step.as_value(e, at)
        return e.op("aten::format", "range({}, {}{})", *bounds)

    def length(self, e: Emitter, at: Span) -> Value:
        return e.op("aten::__range_length", self.start, self.stop, self.step)

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool | None:
        return has_protocol(range, classes)

    def truth(self, e: Emitter, at: Span) -> Value:
        return e.op("aten::gt", self.length(e, at), 0)

    def operate(
        self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        """Refuse what a list would answer differently. A range equals no list or tuple."""
        if symbol in ("+", "*", "<", "<=", ">", ">="):
            raise self.refuse(f"cannot be an operand of `{symbol}`", e.span, "make a `list` of it")
        if other.is_first_class:
            converted_globals.check_operands(e, symbol, [other.as_value(e, e.span)], e.span)
        is_unlike = symbol in ("==", "!=") and not isinstance(other, Range)
        return e.literal(symbol == "!=") if is_unlike else None

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return e.wrap(self.as_value(e, at)).item(e, index, at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        if not _is(self.step, 1) or item.as_value(e, at).type is not types.INT:
            return e.wrap(self.as_value(e, at)).contains(e, item, at)
        number = item.as_value(e, at)
        above = e.op("aten::ge", number, self.start)
        return conditions.both(e, "and", above, lambda: e.op("aten::lt", number, self.stop))

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        unrolled, known = guesses.IsUnrolled(at), self.constant
        if known is not None and unrolled in e.learnt:
            return Unrolled([functools.partial(e.literal, number) for number in known])
        is_count = _is(self.start, 0) and _is(self.step, 1)

        def item(turn: Value) -> SugaredValue:
            number = turn if is_count else e.op("aten::__derive_index", turn, self.start, self.step)
            if known is not None and not known[_LONGEST_UNROLLED:]:
                e.notes.loop_counters[number] = unrolled
            return e.wrap(number)

        return Indexed(lambda: self.stop if is_count else self.length(e, at), item)


def make_range(e: Emitter, first: SugaredValue, /, *rest: SugaredValue) -> SugaredValue:
    if len(rest) > 2:
        raise first.refuse("is one of too many arguments to `range`", e.span)
    given = [
        e.convert(each.as_value(e, e.span), types.INT, "a bound of `range`")
        for each in (first, *rest)
    ]
    start, stop, *step = given if rest else [e.constant(0), *given]
    return Range(start, stop, step[0] if step else e.constant(1))


def zip_(
    e: Emitter, /, *iterables: SugaredValue, strict: SugaredValue | None = None
) -> SugaredValue:
    is_strict = strict is not None and e.constant_of(strict, "`strict`", e.span)
    if any(isinstance(each, Spread) for each in iterables):
        rows = _transposed(e, displays.joined(e, iterables), is_strict)
    else:
        sources = [each.iterate(e, e.span) for each in iterables]
        rows = zipped(e, sources, lambda items: displays.tuple_of(e, items), is_strict)
    return iterators.Lazy.of(e, "the result of `zip`", rows)


def _transposed(e: Emitter, rows: Value, is_strict: bool) -> Iteration:
    """`zip(*rows)`, where only running tells how many rows there are."""
    at, (row,) = e.span, rows.type.parts

    def of_each_row(get: Callable[[SugaredValue], SugaredValue]) -> Value:
        return displays.collect(e, "list", e.wrap(rows).iterate(e, at), lambda row: [get(row)])

    def column(position: Value) -> SugaredValue:
        return e.wrap(e.op("py::tuple", of_each_row(lambda row: row.item(e, e.wrap(position), at))))

    if isinstance(row, types.TupleType) and len(set(row.elements)) > 1:
        e.require(e.wrap(rows).truth(e, at), "`zip` has no rows to unzip", "builtins.ValueError")
        return Unrolled([giving(column(e.constant(n))) for n in range(len(row.elements))])
    if isinstance(row, types.DictType | types.SetType | types.ClassType):
        Spread(rows).as_value(e, at)
    lengths = e.wrap(of_each_row(lambda row: e.wrap(row.length(e, at))))
    count, most = (
        ordering.extreme(pick, e, lengths, default=e.literal(0)).as_value(e, at)
        for pick in ("min", "max")
    )
    at_end = (lambda: require_even(e, e.op("aten::eq", count, most))) if is_strict else None
    return Indexed(lambda: count, column, at_end=at_end)


def map_(
    e: Emitter, function: SugaredValue, first: SugaredValue, /, *rest: SugaredValue
) -> SugaredValue:
    at = e.span
    rows = zipped(e, [each.iterate(e, at) for each in (first, *rest)], StaticTuple)
    results = iterators.mapped(
        e, rows, lambda row: function.call(e, row.known_items(e) or (), {}, at)
    )
    return iterators.Lazy.of(e, "the result of `map`", results)


def enumerate_(
    e: Emitter, iterable: SugaredValue, start: SugaredValue | None = None
) -> SugaredValue:
    at = e.span

    def row(position: Value, item: SugaredValue) -> SugaredValue:
        number = e.wrap(position)
        counted = number if start is None else arithmetic.binary(e, "+", number, start, at)
        return displays.tuple_of(e, [counted, item])

    rows = iterators.numbered(e, iterable.iterate(e, at), row)
    return iterators.Lazy.of(e, "the result of `enumerate`", rows)


def reversed_(e: Emitter, iterable: SugaredValue, /) -> SugaredValue:
    if own := objects.special_method(e, iterable, "__reversed__"):
        return own.call(e, (), {}, e.span)
    name, inner = "the result of `reversed`", iterable.iterate(e, e.span)
    if isinstance(inner, Streamed) or inner.computes:
        raise iterable.refuse("cannot be reversed", e.span, "make a `list` of it")
    if isinstance(inner, Unrolled):
        return iterators.Lazy.of(e, name, inner._replace(items=inner.items[::-1]))
    count = inner.length()
    last = e.op("aten::sub", count, 1)

    def item(turn: Value) -> SugaredValue:
        position = e.op("aten::sub", last, turn)
        if inner.may_grow:  # or shrink
            loops.finish_unless(e, e.op("aten::lt", position, inner.length()))
        return inner.item(position)

    return iterators.Lazy.of(e, name, Indexed(lambda: count, item, at_end=inner.at_end))


def filter_(e: Emitter, test: SugaredValue, iterable: SugaredValue, /) -> SugaredValue:
    at = e.span
    inner = iterable.iterate(e, at)

    def kept(item: SugaredValue) -> SugaredValue:
        verdict = test.call(e, [item], {}, at) if basics.unless_none(e, test) else item
        flow.branch(e, verdict.truth(e, at), lambda: None, lambda: flow.leave(e, "continue"))
        return e.wrap(e.narrow(item.as_value(e, at))) if item.is_first_class else item

    def run(body: Callable[[SugaredValue], object], code: Any) -> None:
        loops.for_each(e, inner, lambda item: body(kept(item)), code)

    return iterators.Lazy.of(e, "the result of `filter`", Streamed(run))


def chain(e: Emitter, /, *iterables: SugaredValue) -> SugaredValue:
    at, name = e.span, "the result of `chain`"
    if all(iterators.has_known_items(e, each) for each in iterables):
        parts = [each.iterate(e, at) for each in iterables]
        if all(isinstance(each, Unrolled) for each in parts):
            items = [item for each in parts if isinstance(each, Unrolled) for item in each.items]
            return iterators.Lazy.of(e, name, Unrolled(items, any(each.computes for each in parts)))

    def run(body: Callable[[SugaredValue], object], code: Any) -> None:
        def through(iterable: SugaredValue) -> None:
            loops.for_each(e, iterable.iterate(e, at), body, code)

        for each in iterables:
            if isinstance(each, Spread):
                loops.for_each(e, e.wrap(each.items).iterate(e, at), through, code)
            else:
                through(each)

    return iterators.Lazy.of(e, name, Streamed(run))


def product(
    e: Emitter, first: SugaredValue, /, *rest: SugaredValue, repeat: SugaredValue | None = None
) -> SugaredValue:
    lists = [basics.list_(e, each) for each in (first, *rest)]
    lists *= e.constant_of(repeat, "`repeat`", e.span) if repeat else 1
    lengths = [each.length(e, e.span) for each in lists]
    count = functools.reduce(lambda a, b: e.op("aten::mul", a, b), lengths, e.constant(1))

    def row(number: Value) -> SugaredValue:
        items = []
        for each, length in zip(lists[::-1], lengths[::-1]):
            items.append(each.item(e, e.wrap(e.op("aten::remainder", number, length)), e.span))
            number = e.op("aten::floordiv", number, length)
        return displays.tuple_of(e, items[::-1])

    return iterators.Lazy.of(e, "the result of `product`", Indexed(lambda: count, row))


def iter_(e: Emitter, iterable: SugaredValue, /) -> SugaredValue:
    if isinstance(iterable, iterators.Lazy):
        return iterable
    return iterators.Lazy.of(e, "the result of `iter`", iterable.iterate(e, e.span))


# Several iterables in step. Each is asked for an item only when Python would ask it.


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
