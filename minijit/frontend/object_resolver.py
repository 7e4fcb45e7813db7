"""The questions that the language has about live Python objects.

Most names need only a plain `Resolver`. But a live function's defaults, the methods of an enum or
a named tuple, and imported modules are reached through objects, not names. The frontend never
reads those itself: it asks the `ObjectResolver` among a function's resolvers.
"""

from __future__ import annotations

from types import FunctionType
from typing import TYPE_CHECKING, Any

from minijit.builtin_types import class_attribute, is_users_function
from minijit.diagnostics import CompileError, Span
from minijit.frontend.resolver import FirstOf, Resolver
from minijit.frontend.sugar.base import SugaredValue
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.frontend.sugar.functions import SourceFunction

_NO_PYTHON = "this needs a live Python object, and none can be read here"


class ObjectResolver(Resolver):
    """Says what live objects mean. This base refuses them all, as an archive's code must."""

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        return None

    def resolve_object(self, obj: Any, at: Span) -> SugaredValue:
        """What an object stands for in an expression."""
        raise CompileError(_NO_PYTHON, at)

    def resolve_annotation(self, annotation: Any, at: Span) -> Type:
        """The type that an annotation names, once Python has evaluated it."""
        raise CompileError(_NO_PYTHON, at)

    def resolve_function(self, function: FunctionType) -> SourceFunction:
        """A function as its source, even if it is a library's."""
        raise CompileError(_NO_PYTHON)

    def resolve_member(
        self, e: Emitter, owner: type, name: str, receiver: SugaredValue | None, at: Span
    ) -> SugaredValue | None:
        """A method, property or constant of a class, bound to `receiver`. None if it has none."""
        if is_users_function(class_attribute(owner, name)):
            raise CompileError(_NO_PYTHON, at)
        return None

    def resolve_torch(self, at: Span) -> SugaredValue | None:
        """`minijit.torch`, which is written in Python. Without it there are only the operators."""
        return None


_REFUSING = ObjectResolver()


def within(*resolvers: Resolver | None) -> ObjectResolver:
    """The last ObjectResolver among some resolvers: a function's own comes after its user's."""
    for each in reversed(resolvers):
        found = within(*each.resolvers) if isinstance(each, FirstOf) else each
        if isinstance(found, ObjectResolver) and found is not _REFUSING:
            return found
    return _REFUSING


def in_scope(e: Emitter) -> ObjectResolver:
    """That of the code being emitted. A generated method, as a dataclass has, uses its class's."""
    definition = e.scope.definition
    return within(
        definition.home.outline.resolver if definition.home else None, definition.resolver
    )


def class_member(
    e: Emitter, owner: type | None, name: str, receiver: SugaredValue | None, at: Span
) -> SugaredValue | None:
    """`resolve_member`, for a value that may have no Python class."""
    return None if owner is None else in_scope(e).resolve_member(e, owner, name, receiver, at)
