"""Callables that have no source of their own: builtins, and those that pass a call on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import functions
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class Partial(SugaredValue):
    """A callable with some arguments given already: a bound method, or `functools.partial`."""

    function: SugaredValue
    args: Args
    kwargs: Kwargs

    @property
    def holds_values(self) -> bool:  # type: ignore[override]
        return any(each.holds_values for each in (self.function, *self.args, *self.kwargs.values()))

    def describe(self) -> str:
        return self.function.describe()

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        given = [each.load(e, at) for each in self.args]
        keywords = {name: each.load(e, at) for name, each in self.kwargs.items()}
        return self.function.call(e, [*given, *args], {**keywords, **kwargs}, at)


@dataclass(frozen=True)
class InPlace(SugaredValue):
    """A method that is reached through its class. It is inlined, so `self` keeps its type."""

    source: functions.SourceFunction

    def describe(self) -> str:
        return self.source.describe()

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self.source.call_in_place(e, args, kwargs, at)


@dataclass(frozen=True)
class Dispatch(SugaredValue):
    """One of two functions, as a constant bool among the arguments says."""

    name: str
    position: int
    default: bool
    choices: Args  # for False, and for True

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        given = args[self.position] if self.position < len(args) else kwargs.get(self.name)
        flag = self.default if given is None else e.constant_of(given, f"`{self.name}`", at)
        return self.choices[bool(flag)].call(e, args, kwargs, at)


@dataclass(frozen=True)
class Builtin(SugaredValue):
    """A builtin. `emit` takes the emitter and the sugared arguments, or else the call's syntax."""

    name: str
    emit: Callable[..., SugaredValue] | None = None
    takes_syntax: bool = False
    type: types.Type | None = None  # that it names in an annotation
    generic: str | None = None

    def describe(self) -> str:
        return f"`{self.name}`"

    def as_type(self, at: Span) -> types.Type | None:
        return self.type

    def as_generic(self) -> str | None:
        return self.generic

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        def as_method(
            e: Emitter, receiver: SugaredValue, *args: SugaredValue, **kwargs: SugaredValue
        ) -> SugaredValue:
            return receiver.attr(e, name, at).call(e, args, kwargs, at)

        if name == "__name__":
            return e.literal(self.name)
        if self.type is None and self.generic is None:
            raise self.no_attribute(name, at)
        return Builtin(f"{self.name}.{name}", as_method)  # as in `key=str.lower`

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        help = "a type alias belongs outside the function" if self.generic else ""
        raise self.refuse("cannot be indexed here", at, help)

    def call_syntax(self, e: Emitter, call: syntax.Call, at: Span) -> SugaredValue:
        if self.takes_syntax and self.emit:
            return self.emit(e, call)
        return super().call_syntax(e, call, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if self.emit is None or self.takes_syntax:
            raise self.refuse("cannot be called in this way", at)
        e.check_arguments(self.name, self.emit, [e, *args], kwargs, at)
        return self.emit(e, *args, **kwargs)
