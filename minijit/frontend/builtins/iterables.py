"""`range`, `zip`, `enumerate` and their kin. They exist only as the loops that go through them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.builtins import basics
from minijit.frontend.emit import arithmetic, conditions, displays, flow
from minijit.frontend.sugar import objects
from minijit.frontend.sugar.base import (
    Args,
    Group,
    Indexed,
    Iteration,
    SugaredValue,
    Unrolled,
    Unusable,
)
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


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

    def as_value(self, build: Emitter, at: Span) -> Value:
        return displays.as_list(build, self, at)

    def length(self, build: Emitter, at: Span) -> Value:
        return build.op("aten::__range_length", self.start, self.stop, self.step)

    def truth(self, build: Emitter, at: Span) -> Value:
        return build.op("aten::gt", self.length(build, at), 0)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        return build.wrap(self.as_value(build, at)).item(build, index, at)

    def contains(self, build: Emitter, item: SugaredValue, at: Span) -> Value:
        if not _is(self.step, 1) or item.as_value(build, at).type is not types.INT:
            return build.wrap(self.as_value(build, at)).contains(build, item, at)
        number = item.as_value(build, at)
        above = build.op("aten::ge", number, self.start)
        return conditions.both(build, "and", above, lambda: build.op("aten::lt", number, self.stop))

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        unrolled, known = (at, "is unrolled"), self.constant
        if known is not None and unrolled in build.learnt:
            return Unrolled([functools.partial(build.literal, number) for number in known])
        is_count = _is(self.start, 0) and _is(self.step, 1)

        def item(turn: Value) -> SugaredValue:
            number = (
                turn if is_count else build.op("aten::__derive_index", turn, self.start, self.step)
            )
            if known is not None and known[1000:1001] == range(0):
                build.unrollable[number] = unrolled
            return build.wrap(number)

        return Indexed(lambda: self.stop if is_count else self.length(build, at), item)


def make_range(e: Emitter, first: SugaredValue, /, *rest: SugaredValue) -> SugaredValue:
    if len(rest) > 2:
        raise first.refuse("is one of too many arguments to `range`", e.span)
    given = [
        e.convert(each.as_value(e, e.span), types.INT, "a bound of `range`")
        for each in (first, *rest)
    ]
    start, stop, *step = given if rest else [e.constant(0), *given]
    return Range(start, stop, step[0] if step else e.constant(1))


@dataclass(frozen=True, eq=False)
class Lazy(SugaredValue):
    """An iterator. It keeps no position, so it can be gone through only once."""

    name: str
    iteration: Iteration
    holds_values = True

    def describe(self) -> str:
        return f"the result of `{self.name}`"

    def as_value(self, build: Emitter, at: Span) -> Value:
        raise self.refuse("cannot be used as a value", at, "make a `list` of it")

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        variables = build.state.variables
        for key in [key for key, held in variables.items() if held is self]:
            variables[key] = self.spent(key[1])
        return self.iteration

    def spent(self, variable: str) -> Unusable:
        message = f"`{variable}` is {self.describe()}, so can be gone through only once"
        return Unusable(message, help="make a `list` of it")


def _zipped(
    e: Emitter, name: str, iterables: Args, make: Callable[[Args], SugaredValue]
) -> SugaredValue:
    for each in iterables:
        if isinstance(each, Lazy) and iterables.count(each) > 1:
            raise each.refuse("can be gone through only once", e.span, "use slices of a `list`")
    known = [each.known_items(e) for each in iterables]
    if name != "map" and all(each is not None for each in known):
        return Group([make(row) for row in zip(*filter(None, known))] if all(known) else [])
    iterations = [each.iterate(e, e.span) for each in iterables]
    indexed = [each for each in iterations if isinstance(each, Indexed)]

    def length() -> Value:
        return functools.reduce(
            lambda a, b: e.op("prim::min", a, b), [each.length() for each in indexed]
        )

    if len(indexed) == len(iterations):
        may_grow = any(each.may_grow for each in indexed)
        return Lazy(
            name, Indexed(length, lambda n: make([each.item(n) for each in indexed]), may_grow)
        )

    def row(number: int) -> SugaredValue:
        if indexed:
            flow.branch(
                e,
                e.op("aten::lt", number, length()),
                lambda: None,
                lambda: flow.leave(e, "continue"),
            )
        return make(
            [
                each.item(e.constant(number)) if isinstance(each, Indexed) else each.items[number]()
                for each in iterations
            ]
        )

    count = min(len(each.items) for each in iterations if isinstance(each, Unrolled))
    return Lazy(name, Unrolled([functools.partial(row, number) for number in range(count)]))


def zip_(
    e: Emitter, first: SugaredValue, /, *rest: SugaredValue, strict: SugaredValue | None = None
) -> SugaredValue:
    if strict is not None and e.constant_of(strict, "`strict`", e.span):
        for other in rest:
            lengths = [e.wrap(_count(e, each)) for each in (first, other)]
            differ = arithmetic.binary(e, "!=", lengths[0], lengths[1], e.span).truth(e, e.span)
            message = "the arguments of `zip` differ in length"
            flow.branch(
                e, differ, functools.partial(e.fail, message, "builtins.ValueError"), lambda: None
            )
    return _zipped(e, "zip", [first, *rest], lambda items: displays.tuple_of(e, items))


def _count(e: Emitter, iterable: SugaredValue) -> Value:
    iteration = iterable.iterate(e, e.span)
    if isinstance(iteration, Unrolled):
        return e.constant(len(iteration.items))
    return e.op("prim::max", iteration.length(), 0)


def map_(
    e: Emitter, function: SugaredValue, first: SugaredValue, /, *rest: SugaredValue
) -> SugaredValue:
    at, known = e.span, first.known_items(e)
    if known is not None and not rest:
        return Group([function.call(e, [each], {}, at) for each in known])
    return _zipped(e, "map", [first, *rest], lambda items: function.call(e, items, {}, at))


def enumerate_(
    e: Emitter, iterable: SugaredValue, start: SugaredValue | None = None
) -> SugaredValue:
    at = e.span

    def row(number: Value, item: SugaredValue) -> SugaredValue:
        counted = (
            e.wrap(number)
            if start is None
            else arithmetic.binary(e, "+", e.wrap(number), start, at)
        )
        return displays.tuple_of(e, [counted, item])

    if (known := iterable.known_items(e)) is not None:
        return Group([row(e.constant(number), item) for number, item in enumerate(known)])
    inner = iterable.iterate(e, at)
    if isinstance(inner, Indexed):
        return Lazy(
            "enumerate", inner._replace(item=lambda number: row(number, inner.item(number)))
        )

    def numbered(number: int) -> SugaredValue:
        return row(e.constant(number), inner.items[number]())

    return Lazy(
        "enumerate", Unrolled([functools.partial(numbered, n) for n in range(len(inner.items))])
    )


def reversed_(e: Emitter, iterable: SugaredValue, /) -> SugaredValue:
    if own := objects.special_method(e, iterable, "__reversed__"):
        return own.call(e, (), {}, e.span)
    if (known := iterable.known_items(e)) is not None:
        return Group(known[::-1])
    inner = iterable.iterate(e, e.span)
    if isinstance(inner, Unrolled):
        return Lazy("reversed", Unrolled(inner.items[::-1]))
    count = inner.length()
    last = e.op("aten::sub", count, 1)
    return Lazy(
        "reversed", Indexed(lambda: count, lambda n: inner.item(e.op("aten::sub", last, n)))
    )


def filter_(e: Emitter, test: SugaredValue, iterable: SugaredValue, /) -> SugaredValue:
    at = e.span

    def kept(item: SugaredValue) -> Args:
        verdict = test.call(e, [item], {}, at) if basics.unless_none(e, test) else item
        flow.branch(e, verdict.truth(e, at), lambda: None, lambda: flow.leave(e, "continue"))
        return [e.wrap(e.narrow(item.as_value(e, at)))]

    return e.wrap(displays.collect(e, "list", iterable.iterate(e, at), kept))


def chain(e: Emitter, first: SugaredValue, /, *rest: SugaredValue) -> SugaredValue:
    return e.wrap(
        displays.concatenate(e, [displays.as_list(e, each, e.span) for each in (first, *rest)])
    )


def product(e: Emitter, first: SugaredValue, /, *rest: SugaredValue) -> SugaredValue:
    lists = [e.wrap(displays.as_list(e, each, e.span)) for each in (first, *rest)]
    lengths = [each.length(e, e.span) for each in lists]
    count = functools.reduce(lambda a, b: e.op("aten::mul", a, b), lengths)

    def row(number: Value) -> SugaredValue:
        items = []
        for each, length in zip(lists[::-1], lengths[::-1]):
            items.append(each.item(e, e.wrap(e.op("aten::remainder", number, length)), e.span))
            number = e.op("aten::floordiv", number, length)
        return displays.tuple_of(e, items[::-1])

    return Lazy("product", Indexed(lambda: count, row))


def iter_(e: Emitter, iterable: SugaredValue, /) -> SugaredValue:
    return Lazy("iter", iterable.iterate(e, e.span))
