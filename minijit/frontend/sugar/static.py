"""Sugared values that exist only at compile time, and are made of others."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend.emit.scopes import Key
from minijit.frontend.sugar.base import (
    Args,
    Iteration,
    Kwargs,
    MissingAttributeError,
    Streamed,
    SugaredValue,
    Unrolled,
)
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class StaticTuple(SugaredValue):
    """A tuple or list that exists only while compiling, so may hold functions, slices..."""

    items: Args
    holds_values: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "holds_values", any(item.holds_values for item in self.items))

    def describe(self) -> str:
        return "a sequence that is fixed when compiling"

    def as_value(self, e: Emitter, at: Span) -> Value:
        return e.tuple_of([item.as_value(e, at) for item in self.items])

    def known_items(self, e: Emitter) -> Args:
        return self.items

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if isinstance(index, SliceValue):
            return StaticTuple(self.items[index.constant(e, at)])
        position = e.unrolled(index, at)
        if position.is_constant:
            return self.items[e.position(index, len(self.items), at)]
        positions = e.literal(list(range(len(self.items))))
        return e.pick(positions.item(e, index, at).as_value(e, at), self.items)


@dataclass(frozen=True)
class StaticDict(SugaredValue):
    """A dict that exists only while compiling. Its keys are constants."""

    entries: Mapping[Any, SugaredValue]
    # A `**options` can be changed. This variable then has its entries on each path.
    variable: Key | None = None
    holds_values: bool = field(init=False)

    def __post_init__(self) -> None:
        holds = any(entry.holds_values for entry in self.entries.values())
        object.__setattr__(self, "holds_values", holds or self.variable is not None)

    def describe(self) -> str:
        return "a dict that is fixed when compiling"

    def current(self, e: Emitter) -> Mapping[Any, SugaredValue]:
        """The entries on the path that is being emitted."""
        latest = e.state.variables[self.variable] if self.variable else self
        if not isinstance(latest, StaticDict):
            message = "which keywords are left here is not known when compiling"
            raise CompileError(message, e.span, help="change them on every path, or on none")
        return latest.entries

    def _change(self, e: Emitter, entries: Mapping[Any, SugaredValue], at: Span) -> None:
        if self.variable is None:
            raise self.refuse("cannot be changed", at)
        e.advance(self.variable, StaticDict(entries), "these keywords cannot be changed in a loop")

    def as_value(self, e: Emitter, at: Span) -> Value:
        return e.dict_of(self.current(e))

    def known_items(self, e: Emitter) -> Args:
        return [e.literal(key) for key in self.current(e)]

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        return self.iterate_keys(e, e.literal, at)

    def iterate_keys(self, e: Emitter, item: Callable[[Any], SugaredValue], at: Span) -> Unrolled:
        keys = list(self.current(e))

        def checked(key: Any) -> SugaredValue:
            if list(self.current(e)) != keys:
                raise self.refuse("changes size while it is looped over", at)
            return item(key)

        return Unrolled([functools.partial(checked, key) for key in keys])

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        entries = self.current(e)
        if not index.as_value(e, at).is_constant:
            return e.pick(
                self._positions(e).item(e, index, at).as_value(e, at), [*entries.values()]
            )
        key = e.constant_of(index, "the key", at)
        if key not in entries:
            raise self.refuse(f"has no key {key!r}", at)
        return entries[key]

    def set_item(self, e: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        key = e.constant_of(index, "the key", at)
        self._change(e, {**self.current(e), key: value}, at)

    def delete_item(self, e: Emitter, index: SugaredValue, at: Span) -> None:
        self.item(e, index, at)
        gone = e.constant_of(index, "the key", at)
        self._change(e, {k: v for k, v in self.current(e).items() if k != gone}, at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        key = item.as_value(e, at)
        if key.is_constant:
            return e.constant(e.constant_of(key, "the key", at) in self.current(e))
        return self._positions(e).contains(e, item, at)

    def _positions(self, e: Emitter) -> SugaredValue:
        keys = self.current(e)
        return e.wrap(e.dict_of({key: e.literal(n) for n, key in enumerate(keys)}))

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def has(key: SugaredValue) -> bool:
            return e.constant_of(key, "the key", at) in self.current(e)

        def get(key: SugaredValue, default: SugaredValue | None = None, /) -> SugaredValue:
            return self.item(e, key, at) if has(key) else default or e.literal(None)

        def pop(key: SugaredValue, default: SugaredValue | None = None, /) -> SugaredValue:
            if default is not None and not has(key):
                return default
            found = self.item(e, key, at)
            self.delete_item(e, key, at)
            return found

        def setdefault(key: SugaredValue, default: SugaredValue | None = None, /) -> SugaredValue:
            if not has(key):
                self.set_item(e, key, default or e.literal(None), at)
            return self.item(e, key, at)

        def update(other: SugaredValue | None = None, /, **more: SugaredValue) -> SugaredValue:
            added = e.keywords_of(other, at) if other else {}
            self._change(e, {**self.current(e), **added, **more}, at)
            return e.literal(None)

        methods: dict[str, Callable[..., SugaredValue]] = {
            **{each.__name__: each for each in (get, pop, setdefault, update)},
            **dict.fromkeys(("keys", "values", "items"), lambda: e.view_of(self, name)),
            "copy": lambda: e.keywords(self.current(e)),
        }
        if name not in methods:
            raise self.no_attribute(name, at)
        return Callback(name, methods[name])


@dataclass(frozen=True)
class SliceValue(SugaredValue):
    bounds: Sequence[Value]  # start, stop and step, each of which may be None
    holds_values = True

    def describe(self) -> str:
        return "a slice"

    def as_value(self, e: Emitter, at: Span) -> Value:
        return e.op("py::slice_object", *self.bounds)

    def constant(self, e: Emitter, at: Span) -> slice:
        bounds = [e.constant_of(bound, "each bound of this slice", at) for bound in self.bounds]
        if not all(isinstance(bound, int | None) for bound in bounds) or bounds[2] == 0:
            raise CompileError("a slice needs ints, and a step that is not zero", at)
        return slice(*bounds)


@dataclass(frozen=True)
class Spread(SugaredValue):
    """`*items` in a call, where the number of items is not known."""

    items: Value
    holds_values = True

    def describe(self) -> str:
        return "a starred list"

    def as_value(self, e: Emitter, at: Span) -> Value:
        raise self.refuse("cannot be passed here, as its length is not known when compiling", at)


@dataclass(frozen=True)
class Callback(SugaredValue):
    """A method whose call is emitted by a Python function that takes the sugared arguments."""

    name: str
    emit: Callable[..., SugaredValue]
    holds_values = True

    def describe(self) -> str:
        return f"the method `{self.name}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        e.check_arguments(self.name, self.emit, args, kwargs, at)
        return self.emit(*args, **kwargs)


@dataclass(frozen=True)
class Choice(SugaredValue):
    """One of several things that a graph cannot hold, such as functions, chosen at run time.

    What is done with it is emitted in a branch for each option.
    """

    position: Value
    options: Args
    holds_values = True

    def describe(self) -> str:
        return f"{self.options[0].describe()}, or another in its place,"

    def _each(
        self, e: Emitter, do: Callable[[SugaredValue], SugaredValue], at: Span
    ) -> SugaredValue:
        def among(start: int, end: int) -> SugaredValue:
            if end - start == 1:
                return do(self.options[start])
            middle = (start + end) // 2
            is_early = e.op("aten::lt", self.position, middle)
            return e.choose(is_early, lambda: among(start, middle), lambda: among(middle, end))

        return among(0, len(self.options)).load(e, at)

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        are_values = all(each.is_first_class for each in self.options)
        are_alike = are_values and len({each.as_value(e, at).type for each in self.options}) == 1
        return e.wrap(self.as_value(e, at)) if are_alike else self

    def as_value(self, e: Emitter, at: Span) -> Value:
        return self._each(e, lambda each: e.wrap(each.as_value(e, at)), at).as_value(e, at)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        """Get the attribute of each option. It is missing only if all of them lack it."""
        found, missing = [], []
        for each in self.options:
            try:
                found.append(each.attr(e, name, at).load(e, at))
            except MissingAttributeError as error:
                missing.append(error)
        if missing:
            raise self.refuse(f"may lack the attribute `{name}`", at) if found else missing[0]
        return Choice(self.position, found).load(e, at)

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        items = [each.item(e, index, at) for each in self.options]
        return Choice(self.position, items).load(e, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        def call(option: SugaredValue) -> SugaredValue:
            if option.is_first_class and option.as_value(e, at).type is types.NONE:
                e.fail("'NoneType' object is not callable", "builtins.TypeError")
            return option.call(e, args, kwargs, at)

        return self._each(e, call, at)

    def _ask(self, e: Emitter, question: Callable[[SugaredValue], Value], at: Span) -> Value:
        return self._each(e, lambda each: e.wrap(question(each.load(e, at))), at).as_value(e, at)

    def truth(self, e: Emitter, at: Span) -> Value:
        return self._ask(e, lambda each: each.truth(e, at), at)

    def length(self, e: Emitter, at: Span) -> Value:
        return self._ask(e, lambda each: each.length(e, at), at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        return self._ask(e, lambda each: each.contains(e, item, at), at)

    def operate(
        self, e: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        def compare(option: SugaredValue) -> SugaredValue:
            own = option.load(e, e.span)
            return e.operate(symbol, own, other) if is_left else e.operate(symbol, other, own)

        is_comparison = symbol in ("is", "is not", "==", "!=")
        return self._each(e, compare, e.span) if is_comparison else None

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        def run(body: Callable[[SugaredValue], object], code: Any) -> None:
            def through(option: SugaredValue) -> SugaredValue:
                e.for_each(option.iterate(e, at), body, code)
                return e.literal(None)

            self._each(e, through, at)

        return Streamed(run)
