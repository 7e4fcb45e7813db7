"""One of several things that a graph cannot hold, such as functions. Only running tells which."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit.diagnostics import Span
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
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
        found = [each.attr(build, name, at).load(build, at) for each in self.options]
        return Choice(self.position, found).load(build, at)

    def item(self, build: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        items = [each.item(build, index, at) for each in self.options]
        return Choice(self.position, items).load(build, at)

    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        return self._each(build, lambda each: each.call(build, args, kwargs, at), at)
