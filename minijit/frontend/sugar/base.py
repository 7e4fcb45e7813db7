"""The base of all sugared values, and the few that are only made of others."""

from __future__ import annotations

import collections.abc
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from minijit.diagnostics import CompileError, Label, Span, did_you_mean
from minijit.frontend.emit.scopes import Key
from minijit.frontend.parsing import syntax
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

Args: TypeAlias = Sequence["SugaredValue"]
Kwargs: TypeAlias = Mapping[str, "SugaredValue"]


class Indexed(NamedTuple):
    """How to go through something whose length only running tells."""

    length: Callable[[], Value]
    item: Callable[[Value], SugaredValue]
    may_grow: bool = False  # so the length is asked for again at each turn
    computes: bool = False  # getting an item runs the script's code, as that of a generator does
    at_end: Callable[[], object] | None = None  # what asking for an item past the last one does


class Unrolled(NamedTuple):
    """How to go through something whose items are known, each with a type of its own."""

    items: Sequence[Callable[[], SugaredValue]]
    computes: bool = False
    may_end_early: bool = False  # only running tells how many of the items there are


class Streamed(NamedTuple):
    """How to go through something whose items have no positions, because it skips or nests.

    `run(body, code)` emits loops that pass each item to `body`. `code` is as for `for_each`.
    """

    run: Callable[[Callable[[SugaredValue], object], Any], object]
    computes: bool = True


Iteration: TypeAlias = Indexed | Unrolled | Streamed


class SugaredValue:
    """What an expression stands for while it is compiled: a value, a module, a function...

    A subclass overrides what it supports. The rest is refused, in terms of `describe`. `build`
    (or `e`) is the Emitter, a Builder that stands where the expression is. `at` is its span.
    """

    is_first_class = False  # it can be held in a graph: `as_value` works
    holds_values = False  # it refers to values of the graph, so cannot leave their block
    is_iterator = False  # its items are computed on demand, and only once

    def describe(self) -> str:
        return f"a `{type(self).__name__}`"

    def refuse(self, what: str, at: Span, help: str = "") -> CompileError:
        return CompileError(f"{self.describe()} {what}", at, help=help)

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        """What a name that is bound to this gives when it is read."""
        return self

    def as_value(self, build: Emitter, at: Span) -> Value:
        raise self.refuse("cannot be used as a value", at)

    def as_text(self, build: Emitter, at: Span) -> Value | None:
        """What `repr` gives, if that is not the text of this as a value."""
        return None

    def as_type(self, at: Span) -> Type | None:
        """The type that this names in an annotation."""
        return None

    def as_python_class(self, at: Span) -> type | None:
        """The class that this names in `isinstance`, if it is one that has no script type."""
        return None

    def as_generic(self) -> str | None:
        """For `List` and its like, the name in `typing`."""
        return None

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        raise self.no_attribute(name, at)

    def no_attribute(self, name: str, at: Span, known: Sequence[str] = ()) -> CompileError:
        message = f"{self.describe()} has no attribute `{name}`"
        return MissingAttributeError(message, at, help=did_you_mean(name, known))

    def set_attr(self, build: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        raise self.refuse(f"does not allow setting `{name}`", at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        raise self.refuse("cannot be called", at)

    def is_callable(self) -> bool:
        """The answer to `callable`, for what is not first-class."""
        return type(self).call is not SugaredValue.call

    def call_syntax(self, build: Emitter, call: syntax.Call, at: Span) -> SugaredValue:
        """Emit a call from its syntax. Override this to take a type as an argument."""
        return self.call(build, *build.arguments(call), at)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        raise self.refuse("cannot be indexed", at)

    def set_item(self, build: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        raise self.refuse("does not allow setting an item", at)

    def delete_item(self, build: Emitter, index: SugaredValue, at: Span) -> None:
        raise self.refuse("does not allow deleting an item", at)

    def known_items(self, build: Emitter) -> Args | None:
        """The items, if their number is known without running. An iterator is then used up."""
        return None

    def as_list(self, build: Emitter) -> Value | None:
        """A list of the items, if there is a quicker way to one than to loop over them."""
        return None

    def stored(self, build: Emitter) -> SugaredValue:
        """What a container, or a variable where paths meet, holds in place of this."""
        return self

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        items = self.known_items(build)
        if items is None:
            raise self.refuse("cannot be iterated over", at)
        return Unrolled([giving(item) for item in items])

    def length(self, build: Emitter, at: Span) -> Value:
        items = self.known_items(build)
        if items is None:
            raise self.refuse("has no length", at)
        return build.constant(len(items))

    def contains(self, build: Emitter, item: SugaredValue, at: Span) -> Value:
        items = self.known_items(build)
        if items is None:
            raise self.refuse("cannot follow `in`", at)
        return build.equals_any(item, items)

    def operate(
        self, build: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        """The result of an operator or a comparison, if it is not that of this as a value."""
        return None

    def as_base(self) -> SugaredValue | None:
        """What `super()` gives where this is `self`, if it is not an instance of a script class."""
        return None

    def is_instance_of(self, build: Emitter, classes: syntax.Syntax) -> bool | None:
        """The answer to `isinstance`, if this knows better than a script's types do."""
        return None

    def equals(self, other: SugaredValue, at: Span) -> bool:
        """The answer to `==` with another thing that is fixed when compiling, and is not this."""
        return False

    def truth(self, build: Emitter, at: Span) -> Value:
        items = self.known_items(build)
        return build.constant(items is None or len(items) > 0)

    def with_context(
        self, build: Emitter, body: Callable[[SugaredValue], None], code: Any, at: Span
    ) -> None:
        """Emit `body`, whose syntax is `code`, as that of a `with` statement."""
        raise self.refuse("cannot be used in a `with` statement", at)


class MissingAttributeError(CompileError):
    """An attribute is surely absent, so `hasattr` can answer False."""


class _Ellipsis(SugaredValue):
    def describe(self) -> str:
        return "`...`"

    def as_value(self, e: Emitter, at: Span) -> Value:
        return e.op("py::ellipsis")


ELLIPSIS = _Ellipsis()


def has_protocol(python_class: type, classes: syntax.Syntax) -> bool | None:
    """True if `classes` names an abstract class, such as `Iterable`, that this one derives from."""
    names = (getattr(each, "name", "") for each in syntax.walk(classes))
    abstract = [getattr(collections.abc, name) for name in names if name in collections.abc.__all__]
    return issubclass(python_class, tuple(abstract)) or None


def giving(item: SugaredValue) -> Callable[[], SugaredValue]:
    return lambda: item


@dataclass(frozen=True)
class Unusable(SugaredValue):
    """What a name holds when reading it would be an error. If nothing reads it, all is well."""

    message: str
    labels: Sequence[Label] = ()
    help: str = ""

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        label = "so it cannot be used here" if self.labels else ""
        raise CompileError(self.message, at, label=label, others=self.labels, help=self.help)


@dataclass(frozen=True)
class Group(SugaredValue):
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
        if isinstance(index, Slice):
            return Group(self.items[index.constant(e, at)])
        position = e.unrolled(index, at)
        if position.is_constant:
            return self.items[e.position(index, len(self.items), at)]
        return e.pick(e.literal(list(range(len(self.items)))).item(e, index, at), self.items)


@dataclass(frozen=True)
class Table(SugaredValue):
    """A dict that exists only while compiling. Its keys are constants."""

    entries: Mapping[Any, SugaredValue]
    # A `**options` can be changed. What it holds on each path is then a Table in this variable.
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
        if not isinstance(latest, Table):
            message = "which keywords are left here is not known when compiling"
            raise CompileError(message, e.span, help="change them on every path, or on none")
        return latest.entries

    def _change(self, e: Emitter, entries: Mapping[Any, SugaredValue], at: Span) -> None:
        if self.variable is None:
            raise self.refuse("cannot be changed", at)
        e.advance(self.variable, Table(entries), "these keywords cannot be changed in a loop")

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
            return e.pick(self._positions(e).item(e, index, at), [*entries.values()])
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
class Slice(SugaredValue):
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
