"""The base of all sugared values, and the few that are only made of others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from minijit.diagnostics import CompileError, Label, Span, did_you_mean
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


class Unrolled(NamedTuple):
    """How to go through something whose items are known, each with a type of its own."""

    items: Sequence[Callable[[], SugaredValue]]


Iteration: TypeAlias = Indexed | Unrolled


class SugaredValue:
    """What an expression stands for while it is compiled: a value, a module, a function...

    A subclass overrides what it supports. The rest is refused, in terms of `describe`. `build`
    is a Builder that stands where the expression is, and `at` is the expression's place.
    """

    is_first_class = False  # it can be held in a graph: `as_value` works
    holds_values = False  # it refers to values of the graph, so cannot leave their block

    def describe(self) -> str:
        return f"a `{type(self).__name__}`"

    def refuse(self, what: str, at: Span, help: str = "") -> CompileError:
        return CompileError(f"{self.describe()} {what}", at, help=help)

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        """What a name that is bound to this gives when it is read."""
        return self

    def as_value(self, build: Emitter, at: Span) -> Value:
        raise self.refuse("cannot be used as a value", at)

    def as_type(self, at: Span) -> Type | None:
        """The type that this names in an annotation."""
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

    def call_syntax(self, build: Emitter, call: syntax.Call, at: Span) -> SugaredValue:
        """A call whose arguments are not evaluated yet, for those that take a type."""
        return self.call(build, *build.arguments(call), at)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        raise self.refuse("cannot be indexed", at)

    def set_item(self, build: Emitter, index: SugaredValue, value: SugaredValue, at: Span) -> None:
        raise self.refuse("does not allow setting an item", at)

    def delete_item(self, build: Emitter, index: SugaredValue, at: Span) -> None:
        raise self.refuse("does not allow deleting an item", at)

    def known_items(self, build: Emitter) -> Args | None:
        """The items, if their number is known without running."""
        return None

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

    def as_base(self) -> SugaredValue | None:
        """What `super()` gives where this is `self`, if it is not an instance of a script class."""
        return None

    def is_instance_of(self, build: Emitter, classes: syntax.Syntax) -> bool | None:
        """The answer to `isinstance`, for a value that has more to go by than a script's types."""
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
    """What `hasattr` looks out for."""


class _Ellipsis(SugaredValue):
    def describe(self) -> str:
        return "`...`"


ELLIPSIS = _Ellipsis()


def giving(item: SugaredValue) -> Callable[[], SugaredValue]:
    return lambda: item


@dataclass(frozen=True)
class Unusable(SugaredValue):
    """What a name holds when reading it would be an error. If nothing reads it, all is well."""

    message: str
    labels: Sequence[Label] = ()
    help: str = ""

    def load(self, build: Emitter, at: Span) -> SugaredValue:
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

    def as_value(self, build: Emitter, at: Span) -> Value:
        return build.tuple_of([item.as_value(build, at) for item in self.items])

    def known_items(self, build: Emitter) -> Args:
        return self.items

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if isinstance(index, Slice):
            return Group(self.items[index.constant(build, at)])
        position = build.unrolled(index, at)
        if position.is_constant:
            return self.items[build.position(index, len(self.items), at)]
        return build.pick(
            build.literal(list(range(len(self.items)))).item(build, index, at), self.items
        )


@dataclass(frozen=True)
class Table(SugaredValue):
    """A dict that exists only while compiling. Its keys are constants."""

    entries: Mapping[Any, SugaredValue]
    holds_values: bool = field(init=False)

    def __post_init__(self) -> None:
        holds = any(entry.holds_values for entry in self.entries.values())
        object.__setattr__(self, "holds_values", holds)

    def describe(self) -> str:
        return "a dict that is fixed when compiling"

    def as_value(self, build: Emitter, at: Span) -> Value:
        return build.dict_of(self.entries)

    def known_items(self, build: Emitter) -> Args:
        return [build.literal(key) for key in self.entries]

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if not index.as_value(build, at).is_constant:
            return build.pick(
                self._positions(build).item(build, index, at), [*self.entries.values()]
            )
        key = build.constant_of(index, "the key", at)
        if key not in self.entries:
            raise self.refuse(f"has no key {key!r}", at)
        return self.entries[key]

    def contains(self, build: Emitter, item: SugaredValue, at: Span) -> Value:
        key = item.as_value(build, at)
        if key.is_constant:
            return build.constant(build.constant_of(key, "the key", at) in self.entries)
        return self._positions(build).contains(build, item, at)

    def _positions(self, build: Emitter) -> SugaredValue:
        return build.wrap(
            build.dict_of({key: build.literal(n) for n, key in enumerate(self.entries)})
        )

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        keys, values = self.known_items(build), list(self.entries.values())
        views = {"keys": keys, "values": values, "items": list(map(Group, zip(keys, values)))}

        def get(key: SugaredValue, default: SugaredValue | None = None, /) -> SugaredValue:
            return self.entries.get(
                build.constant_of(key, "the key", at), default or build.literal(None)
            )

        if name == "get":
            return Callback(name, get)
        if name not in views:
            raise self.no_attribute(name, at)
        return Callback(name, lambda: Group(views[name]))


@dataclass(frozen=True)
class Slice(SugaredValue):
    bounds: Sequence[Value]  # start, stop and step, each of which may be None
    holds_values = True

    def describe(self) -> str:
        return "a slice"

    def constant(self, build: Emitter, at: Span) -> slice:
        bounds = [build.constant_of(bound, "each bound of this slice", at) for bound in self.bounds]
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

    def as_value(self, build: Emitter, at: Span) -> Value:
        raise self.refuse("cannot be passed here, as its length is not known when compiling", at)


@dataclass(frozen=True)
class Callback(SugaredValue):
    """A method whose call is emitted by a Python function that takes the sugared arguments."""

    name: str
    emit: Callable[..., SugaredValue]
    holds_values = True

    def describe(self) -> str:
        return f"the method `{self.name}`"

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        build.check_arguments(self.name, self.emit, args, kwargs, at)
        return self.emit(*args, **kwargs)
