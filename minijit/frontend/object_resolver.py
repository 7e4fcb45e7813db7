"""The questions that the frontend has about live Python objects."""

from __future__ import annotations

import importlib
from types import FunctionType
from typing import TYPE_CHECKING, Any

from minijit.diagnostics import Span
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.frontend.resolver import Resolver
    from minijit.frontend.sugar.base import SugaredValue
    from minijit.frontend.sugar.functions import SourceFunction


def reader(name: str) -> Any:
    return importlib.import_module(f"minijit.sources.python.{name}")


class ObjectResolver:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver

    def resolve_object(self, obj: Any, at: Span) -> SugaredValue:
        return reader("live").sugar(obj, self.resolver, at)  # type: ignore[no-any-return]

    def resolve_annotation(self, obj: Any, at: Span) -> Type:
        return reader("live").annotation_type(obj, self.resolver, at)  # type: ignore[no-any-return]

    def resolve_function(self, function: FunctionType) -> SourceFunction:
        return reader("live").source_function(function, self.resolver)  # type: ignore[no-any-return]


def within(resolver: Resolver) -> ObjectResolver:
    return ObjectResolver(resolver)


def class_member(
    e: Emitter, owner: type | None, name: str, receiver: SugaredValue | None, at: Span
) -> SugaredValue | None:
    return reader("live").bound_member(e, owner, name, receiver, at)  # type: ignore[no-any-return]
