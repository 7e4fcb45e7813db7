"""What live Python objects mean in a script, and the Resolver that finds them for a function."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from minijit.boundary.crossing import Wrapper
from minijit.builtin_types import is_pythons, package_of
from minijit.diagnostics import Span
from minijit.frontend import directives
from minijit.frontend.builtins import basics, builtin_names
from minijit.frontend.object_resolver import ObjectResolver
from minijit.frontend.sugar import callables, functions
from minijit.frontend.sugar.base import SugaredValue, Unusable
from minijit.frontend.sugar.first_class import Constant
from minijit.instances import CompiledCallable
from minijit.sources.python import (
    constants,
    live_annotations,
    live_classes,
    live_functions,
    live_objects,
    wrappers,
)
from minijit.types import Type
from minijit.values import Future

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

_ABSENT = object()
# By id, the objects that are the language's own builtins under another name.
_BUILTIN_NAMES = {
    id(np.ndarray): "Tensor",
    id(type(None)): "NoneType",
    id(Future): "Future",
    id(directives.is_of_type): "isinstance",
}


class Plugin(Protocol):
    """Says what a tensor library's objects mean. `sources/pytorch` has the one for PyTorch."""

    def sugar(self, obj: Any, resolver: LiveResolver, at: Span) -> SugaredValue | None:
        """What one of the library's objects stands for, or None for any other object."""

    def to_numpy(self, obj: Any) -> Any:
        """An ndarray for one of its tensors, a Device for a device, or else the object."""

    def stand_in(self) -> ModuleType:
        """The module that `torch` means in text."""


class LiveResolver(ObjectResolver):
    """Looks a name up as a function would: in its closure, then in its globals.

    It may be given a mapping instead. Each object that it finds is read once, so one resolver
    sees a global as it was when that was first needed.
    """

    def __init__(self, scope: FunctionType | Mapping[str, Any], plugin: Plugin) -> None:
        self.scope, self.plugin = scope, plugin
        self.extra: dict[str, Any] = {}  # names that only annotations or the function itself use
        self.seen: dict[int, tuple[Any, SugaredValue]] = {}  # by id
        # Asked first about each object, so that a module's state is not copied as a global is.
        self.claim: Callable[[Any], SugaredValue | None] = lambda obj: None

    def for_scope(self, scope: FunctionType | Mapping[str, Any]) -> LiveResolver:
        """A resolver for other names, which agrees with this one on what each object means."""
        other = LiveResolver(scope, self.plugin)
        other.seen, other.claim = self.seen, self.claim
        return other

    def _find(self, name: str) -> Any:
        scope = self.scope
        if isinstance(scope, FunctionType):
            cells = dict(zip(scope.__code__.co_freevars, scope.__closure__ or ()))
            if name in cells:
                with contextlib.suppress(ValueError):  # it is assigned further down
                    return cells[name].cell_contents
                return self.extra.get(name, _ABSENT)
            scope = scope.__globals__
        return self.extra[name] if name in self.extra else scope.get(name, _ABSENT)

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        found = self._find(name)
        return None if found is _ABSENT else self.resolve_object(found, at)

    def resolve_object(self, obj: Any, at: Span) -> SugaredValue:
        """The answer is remembered, so that a function is compiled and an array copied once."""
        if id(obj) not in self.seen:
            found = obj if isinstance(obj, SugaredValue) else self.claim(obj)
            self.seen[id(obj)] = obj, found or _sugar(obj, self, at)
        return self.seen[id(obj)][1]

    def resolve_annotation(self, annotation: Any, at: Span) -> Type:
        return live_annotations.annotation_type(annotation, self, at)

    def resolve_function(self, function: Any) -> functions.SourceFunction:
        return live_functions.source_function(function, self)

    def resolve_member(
        self, e: Emitter, owner: type, name: str, receiver: SugaredValue | None, at: Span
    ) -> SugaredValue | None:
        return live_functions.bound_member(e, self, owner, name, receiver, at)

    def resolve_torch(self, at: Span) -> SugaredValue:
        return self.resolve_object(self.plugin.stand_in(), at)


def _sugar(obj: Any, resolver: LiveResolver, at: Span) -> SugaredValue:
    """What an object means: the first kind that it is of decides."""
    if constants.is_proxy(obj):
        name = type(obj).__name__
        return Unusable(f"a `{name}` that stands for another object cannot be compiled")
    found = (
        constants.of_python(obj, resolver, at)
        or resolver.plugin.sugar(obj, resolver, at)
        or _already_compiled(obj)
    )
    if found:
        return found
    if isinstance(obj, ModuleType):
        return live_objects.PythonModule(obj, resolver)
    if live_annotations.is_type_expression(obj):
        return live_annotations.TypeExpression(obj, resolver)
    if found := _of_library(obj):
        return found
    if isinstance(obj, type):
        return live_classes.sugar(obj, resolver, at)
    if type(obj) is MethodType and not is_pythons(obj.__func__):
        function = resolver.resolve_object(obj.__func__, at)
        return callables.Partial(function, [resolver.resolve_object(obj.__self__, at)], {})
    if type(obj) is functools.partial:
        given = [resolver.resolve_object(each, at) for each in obj.args]
        keywords = {name: resolver.resolve_object(each, at) for name, each in obj.keywords.items()}
        return callables.Partial(resolver.resolve_object(obj.func, at), given, keywords)
    if wrappers.is_cache(obj) and not is_pythons(obj) and not directives.directive_of(obj):
        return wrappers.Cached(resolver.resolve_function(obj.__wrapped__))
    if live_functions.is_function(obj):
        return resolver.resolve_function(obj)
    if isinstance(obj, list | tuple | dict) and not constants.is_unlike_its_base(obj):
        return live_objects.Collection(obj, resolver)
    return live_objects.PythonObject(obj, resolver)


def _of_library(obj: Any) -> SugaredValue | None:
    """What a function or class of Python's or numpy's means, if the compiler knows it."""
    if id(obj) in _BUILTIN_NAMES:
        return builtin_names.resolve(_BUILTIN_NAMES[id(obj)])
    named = obj if inspect.isroutine(obj) or isinstance(obj, type) else type(obj)
    if isinstance(obj, np.ufunc) or (callable(obj) and package_of(named) == "numpy"):
        return live_objects.NumpyFunction(getattr(obj, "__name__", ""))
    module = getattr(named, "__module__", None) or ""
    name = getattr(obj, "_name", None) if module.startswith("typing") else None
    name = str(name or getattr(named, "__name__", ""))
    if vars(sys.modules.get(module, object)).get(name) is not obj:  # a wrapper with its name
        return None
    found = builtin_names.in_library(module, name)
    if obj is collections.OrderedDict and isinstance(found, callables.Builtin):
        return dataclasses.replace(found, name=name, emit=_ordered_dict)
    return found


def _ordered_dict(
    e: Emitter, source: SugaredValue | None = None, /, **entries: SugaredValue
) -> SugaredValue:
    made = basics.dict_(e, source, **entries).as_value(e, e.span)
    return e.wrap(constants.stand_for(e, made, collections.OrderedDict()))


def _already_compiled(obj: Any) -> SugaredValue | None:
    """What an object or function that minijit has compiled means in another script."""
    if isinstance(obj, Wrapper):
        return Constant(obj._instance)
    if not isinstance(obj, CompiledCallable):
        return None
    compiled = obj._source or functions.CompiledFunction(obj._function)
    if obj._receiver is None:
        return compiled
    return callables.Partial(compiled, [Constant(obj._receiver)], {})
