"""The interface of all sugared values, and the three ways to loop over one."""

from __future__ import annotations

import collections.abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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
