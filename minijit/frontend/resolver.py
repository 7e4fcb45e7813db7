"""A Resolver says what a function's free names mean."""

from __future__ import annotations

import abc

from minijit.diagnostics import Span
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import Type


class Resolver(abc.ABC):
    """Looks up the names that a function uses and does not define.

    None means "not mine", so resolvers compose and an undefined name is reported once.
    The language's own names (`len`, `range`, `Tensor`, `List`...) need no resolver, though one
    may give them another meaning.
    """

    @abc.abstractmethod
    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        """What `name` stands for in an expression."""

    def resolve_type(self, name: str, at: Span) -> Type | None:
        """The type that `name`, which may be dotted, stands for in an annotation."""
        return None


class FirstOf(Resolver):
    """Asks several resolvers in turn."""

    def __init__(self, *resolvers: Resolver) -> None:
        self.resolvers = resolvers

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return next(filter(None, (each.resolve_value(name, at) for each in self.resolvers)), None)

    def resolve_type(self, name: str, at: Span) -> Type | None:
        return next(filter(None, (each.resolve_type(name, at) for each in self.resolvers)), None)
