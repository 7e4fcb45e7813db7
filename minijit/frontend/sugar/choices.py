"""One of several things that a graph cannot hold, such as functions. Only running tells which."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import Span
from minijit.frontend.sugar.base import (
    Args,
    Iteration,
    Kwargs,
    MissingAttributeError,
    Streamed,
    SugaredValue,
)
from minijit.ir import Value

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter


@dataclass(frozen=True)
class Choice(SugaredValue):
    """The option at `position`. What is done with it is emitted in a branch for each option."""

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
