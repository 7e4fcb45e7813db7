"""The annotations of live functions and classes, and the types that they name."""

from __future__ import annotations

import inspect
import sys
import typing
from dataclasses import dataclass
from types import UnionType
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, hints
from minijit.frontend.builtins import reflection
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.python.live import LiveResolver

if sys.version_info >= (3, 14):
    import annotationlib


def annotations_of(owner: Any) -> dict[str, Any]:
    """Its own annotations, without those of a class's bases.

    Python 3.14 evaluates them only now. A name that is not defined becomes a `typing.ForwardRef`.
    """
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(owner)


def is_type_expression(obj: Any) -> bool:
    """Whether an object can only be meant as a type, as `List[int]` and a `NewType` can."""
    is_named = isinstance(obj, typing.NewType | typing.TypeVar) or _is_alias(obj)
    return is_named or bool(typing.get_args(obj))


def _is_alias(obj: Any) -> bool:
    """Whether a `type` statement made it."""
    return type(obj).__name__ == "TypeAliasType"


def annotation_type(obj: Any, resolver: LiveResolver, at: Span) -> Type:
    """The type that an annotation names, once Python has evaluated it."""
    origin, parts = typing.get_origin(obj), typing.get_args(obj)
    if isinstance(obj, str | typing.ForwardRef) or obj is None:
        text = syntax.Literal(at, getattr(obj, "__forward_arg__", obj))
        return hints.required_type(definitions.without_body(resolver, at).scratch(), text)
    if _is_alias(obj):
        if _mentions(obj.__value__, obj, set()):
            raise CompileError(f"the type `{obj}` is defined in terms of itself", at)
        return annotation_type(obj.__value__, resolver, at)
    if isinstance(obj, typing.NewType):
        return annotation_type(obj.__supertype__, resolver, at)
    if isinstance(obj, typing.TypeVar):
        raise hints.OpenTypeError(f"only a call from another script can tell what `{obj}` is", at)
    if origin is typing.Literal:
        return types.union(map(types.type_of, parts))
    if origin is typing.Annotated:
        return annotation_type(parts[0], resolver, at)
    if origin is tuple and not parts:
        return types.TupleType(())
    if origin is tuple and parts[1:] == (...,):
        return types.SequenceType(annotation_type(parts[0], resolver, at))
    owner = resolver.resolve_object(typing.Union if origin is UnionType else origin or obj, at)
    if (type := owner.as_type(at)) is not None:
        return type
    if (generic := owner.as_generic()) is None:
        raise owner.refuse("is not a type", at)
    inner = [] if generic == "Callable" else [annotation_type(each, resolver, at) for each in parts]
    return hints.apply_generic(generic, inner, at)


def _mentions(annotation: Any, alias: Any, seen: set[int]) -> bool:
    if annotation is alias or id(annotation) in seen:
        return annotation is alias
    seen.add(id(annotation))
    parts = (typing.get_origin(annotation), *typing.get_args(annotation))
    parts = (annotation.__value__,) if _is_alias(annotation) else parts
    return any(_mentions(each, alias, seen) for each in parts)


@dataclass(frozen=True, eq=False)
class TypeExpression(SugaredValue):
    """An object of `typing`'s that names a type, such as `List[int]` or a `NewType`."""

    obj: Any
    resolver: LiveResolver

    def describe(self) -> str:
        return f"the type `{self.obj}`"

    def as_type(self, at: Span) -> Type:
        return annotation_type(self.obj, self.resolver, at)

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if isinstance(self.obj, typing.NewType) and len(args) == 1:
            return args[0]
        return reflection.TypeName(self.as_type(at)).call(e, args, kwargs, at)
