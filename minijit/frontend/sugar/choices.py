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
    """Whatever is done with it is emitted for each option, in a branch of its own."""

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

    def load(self, build: Emitter, at: Span) -> SugaredValue:
        are_values = all(each.is_first_class for each in self.options)
        are_alike = (
            are_values and len({each.as_value(build, at).type for each in self.options}) == 1
        )
        return build.wrap(self.as_value(build, at)) if are_alike else self

    def as_value(self, build: Emitter, at: Span) -> Value:
        return self._each(build, lambda each: build.wrap(each.as_value(build, at)), at).as_value(
            build, at
        )

    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        """`hasattr` can be answered only if all the options agree."""
        found, missing = [], []
        for each in self.options:
            try:
                found.append(each.attr(build, name, at).load(build, at))
            except MissingAttributeError as error:
                missing.append(error)
        if missing:
            raise self.refuse(f"may lack the attribute `{name}`", at) if found else missing[0]
        return Choice(self.position, found).load(build, at)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        items = [each.item(build, index, at) for each in self.options]
        return Choice(self.position, items).load(build, at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        def call(option: SugaredValue) -> SugaredValue:
            if option.is_first_class and option.as_value(build, at).type is types.NONE:
                build.fail("'NoneType' object is not callable", "builtins.TypeError")
            return option.call(build, args, kwargs, at)

        return self._each(build, call, at)

    def _ask(self, e: Emitter, question: Callable[[SugaredValue], Value], at: Span) -> Value:
        return self._each(e, lambda each: e.wrap(question(each.load(e, at))), at).as_value(e, at)

    def truth(self, build: Emitter, at: Span) -> Value:
        return self._ask(build, lambda each: each.truth(build, at), at)

    def length(self, build: Emitter, at: Span) -> Value:
        return self._ask(build, lambda each: each.length(build, at), at)

    def contains(self, build: Emitter, item: SugaredValue, at: Span) -> Value:
        return self._ask(build, lambda each: each.contains(build, item, at), at)

    def operate(
        self, build: Emitter, symbol: str, other: SugaredValue, is_left: bool
    ) -> SugaredValue | None:
        def compare(option: SugaredValue) -> SugaredValue:
            own = option.load(build, build.span)
            return (
                build.operate(symbol, own, other) if is_left else build.operate(symbol, other, own)
            )

        is_comparison = symbol in ("is", "is not", "==", "!=")
        return self._each(build, compare, build.span) if is_comparison else None

    def iterate(self, build: Emitter, at: Span) -> Iteration:
        def run(body: Callable[[SugaredValue], object], code: Any) -> None:
            def through(option: SugaredValue) -> SugaredValue:
                build.for_each(option.iterate(build, at), body, code)
                return build.literal(None)

            self._each(build, through, at)

        return Streamed(run)
