"""What live Python objects mean in a script, and the Resolver that finds them for a function."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType, UnionType
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, directives
from minijit.frontend.names import (
    constants,
    hints,
    language,
    python_classes,
    python_objects,
    pytorch,
)
from minijit.frontend.names.live_annotations import annotations_of
from minijit.frontend.names.resolver import Resolver
from minijit.frontend.parsing import live, syntax
from minijit.frontend.sugar import callables, exception_values, functions, namespaces
from minijit.frontend.sugar.base import SugaredValue
from minijit.frontend.sugar.first_class import Constant
from minijit.ir import Function
from minijit.types import Type
from minijit.values import Instance

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

# A decorator of theirs changes nothing that a script can see, unless it is like `vmap`.
_TRANSPARENT = ("torch", "functools", "contextlib", "typing_extensions", "warnings", "minijit")
# Of the standard library's objects, these hold what is the user's.
_OWN_PARTS = (functools.partial, dict, list, tuple)
_NOTHING = object()


class PythonResolver(Resolver):
    """Looks a name up as a function would: in its closure, then in its globals.

    It may be given a mapping instead. Each object that it finds is read once, so one resolver
    sees a global as it was when that was first needed.
    """

    def __init__(
        self, scope: FunctionType | Mapping[str, Any], *, beside: Resolver | None = None
    ) -> None:
        self.scope = scope
        self.extra: dict[str, Any] = {}  # names that only annotations or the function itself use
        self.seen: dict[int, tuple[Any, SugaredValue]] = (
            beside.seen if isinstance(beside, PythonResolver) else {}
        )
        # Asked first about each object, so that a module's state is not copied as a global is.
        self.claim: Callable[[Any], SugaredValue | None] = (
            beside.claim if isinstance(beside, PythonResolver) else lambda obj: None
        )

    def find(self, name: str) -> Any:
        scope = self.scope
        if isinstance(scope, FunctionType):
            cells = dict(zip(scope.__code__.co_freevars, scope.__closure__ or ()))
            if name in cells:
                with contextlib.suppress(ValueError):  # it is assigned further down
                    return cells[name].cell_contents
                return self.extra.get(name, _NOTHING)
            scope = scope.__globals__
        return self.extra[name] if name in self.extra else scope.get(name, _NOTHING)

    def resolve_value(self, name: str, at: Span) -> SugaredValue | None:
        found = self.find(name)
        return None if found is _NOTHING else sugar(found, self, at)


def sugar(obj: Any, resolver: Resolver, at: Span) -> SugaredValue:
    """`resolver` remembers the result, so that a function is compiled and an array copied once."""
    seen = resolver.seen if isinstance(resolver, PythonResolver) else {}
    if id(obj) not in seen:
        found = obj if isinstance(obj, SugaredValue) else None
        if found is None and isinstance(resolver, PythonResolver):
            found = resolver.claim(obj)
        seen[id(obj)] = obj, found or _sugar(obj, resolver, at)
    return seen[id(obj)][1]


def _sugar(obj: Any, resolver: Resolver, at: Span) -> SugaredValue:
    if found := constants.of_python(obj, at) or pytorch.sugar(obj, resolver, at) or _ours(obj):
        return found
    if isinstance(obj, ModuleType):
        return python_objects.PythonModule(obj, resolver)
    if typing.get_args(obj) or isinstance(obj, typing.NewType | typing.TypeVar) or _is_alias(obj):
        return python_objects.Alias(obj, resolver)
    if obj is np.ndarray or obj is type(None):
        return language.resolve("Tensor" if obj is np.ndarray else "NoneType") or SugaredValue()
    module = getattr(obj, "__module__", None) or ""
    name = getattr(obj, "_name", None) if module.startswith("typing") else None
    name = name or getattr(obj, "__name__", "")
    if found := language.in_library(module, str(name)):
        return found
    if isinstance(obj, type) and issubclass(obj, Exception):
        return exception_values.ExceptionClass(obj)
    if isinstance(obj, np.ufunc) or (callable(obj) and module.partition(".")[0] == "numpy"):
        return python_objects.NumpyFunction(name)
    if module.partition(".")[0] in sys.stdlib_module_names and not isinstance(obj, _OWN_PARTS):
        return python_objects.PythonObject(obj, resolver)
    if isinstance(obj, type):
        return python_classes.sugar(obj, resolver, at)
    if isinstance(obj, MethodType):
        return callables.Partial(
            sugar(obj.__func__, resolver, at), [sugar(obj.__self__, resolver, at)], {}
        )
    if isinstance(obj, functools.partial):
        given = [sugar(each, resolver, at) for each in obj.args]
        keywords = {keyword: sugar(each, resolver, at) for keyword, each in obj.keywords.items()}
        return callables.Partial(sugar(obj.func, resolver, at), given, keywords)
    if isinstance(unwrapped(obj), FunctionType):
        return _function(obj, resolver)
    if isinstance(obj, list | tuple | dict):
        return python_objects.Collection(obj, resolver)
    return python_objects.PythonObject(obj, resolver)


def _is_alias(obj: Any) -> bool:
    """Whether a `type` statement made it."""
    return type(obj).__name__ == "TypeAliasType"


def _function(obj: Any, resolver: Resolver) -> SugaredValue:
    outer = source_function(obj, resolver)
    if outer.directive or not hasattr(unwrapped(obj), "__wrapped__"):
        return outer
    return callables.Decorated(outer, source_function(inspect.unwrap(obj), resolver))


def _ours(obj: Any) -> SugaredValue | None:
    """What minijit itself has made: an operator of the stand-in, or something compiled."""
    own = getattr(obj, "__dict__", {})
    if "__minijit_operator__" in own:
        return namespaces.BuiltinFunction(own["__minijit_operator__"])
    if "__minijit_namespace__" in own and not isinstance(obj, ModuleType):
        return namespaces.BuiltinModule(*own["__minijit_namespace__"].split("::"))
    if isinstance(own.get("_instance"), Instance):
        return Constant(own["_instance"])
    if not isinstance(own.get("_function"), Function):
        return None
    compiled = own.get("_source") or functions.CompiledFunction(own["_function"])
    receiver = own["_receiver"]
    return compiled if receiver is None else callables.Partial(compiled, [Constant(receiver)], {})


def unwrapped(function: Any) -> Any:
    def is_users(wrapper: Any) -> bool:
        module = getattr(wrapper, "__globals__", {}).get("__name__") or type(wrapper).__module__
        if module.startswith("torch._functorch") or (
            module == "functools" and not hasattr(wrapper, "cache_info")
        ):
            name = getattr(wrapper, "__name__", "a function")
            raise CompileError(f"what `{module}` has wrapped around `{name}` cannot be compiled")
        return module.partition(".")[0] not in _TRANSPARENT

    return inspect.unwrap(function, stop=is_users) if hasattr(function, "__wrapped__") else function


def is_users_function(obj: Any) -> bool:
    home = str(getattr(obj, "__module__", "")).partition(".")[0]
    return isinstance(obj, FunctionType) and home not in (*sys.stdlib_module_names, "minijit")


def qualified_name(obj: Any) -> str:
    module = obj.__module__ or "__main__"
    steps = [] if module == "__main__" else module.split(".")
    name = obj.__name__ if obj.__name__.isidentifier() else "anonymous"
    return ".".join(["__torch__", *(each for each in steps if each.isidentifier()), name])


def source_function(
    function: Any, beside: Resolver | None = None, extra: Mapping[str, Any] | None = None
) -> functions.SourceFunction:
    """`extra` has more names for it, as `PythonResolver.extra` does."""
    inner = unwrapped(function)

    def read() -> definitions.Definition:
        resolver, node = PythonResolver(inner, beside=beside), live.parse_function(inner)
        resolver.extra.update(extra or {})
        names = [each.name for each in node.parameters[: inner.__code__.co_argcount]]
        defaults = dict(zip(names[::-1], (inner.__defaults__ or ())[::-1])) | (
            inner.__kwdefaults__ or {}
        )
        return definitions.Definition(
            node,
            resolver,
            defaults=defaults,
            annotations=annotations_of(inner),
            is_lenient=inner.__globals__.get("__name__", "").partition(".")[0]
            in ("torch", "minijit"),
        )

    directive = directives.directive_of(function) or directives.directive_of(inner)
    return functions.SourceFunction(qualified_name(inner), read, directive, function)


def annotation_type(obj: Any, resolver: Resolver, at: Span) -> Type:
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
    if origin is tuple and (not parts or parts[1:] == (...,)):
        return (
            types.SequenceType(annotation_type(parts[0], resolver, at))
            if parts
            else types.TupleType(())
        )
    owner = sugar(typing.Union if origin is UnionType else origin or obj, resolver, at)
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


def bound_member(
    e: Emitter, owner: type | None, name: str, receiver: SugaredValue | None, at: Span
) -> SugaredValue | None:
    """A method, property or constant that a Python class gives to values which are not objects."""
    found, resolver = (
        inspect.getattr_static(owner or object, name, _NOTHING),
        e.scope.definition.resolver,
    )

    def method(function: Any) -> SugaredValue:
        assert owner is not None
        source = source_function(function, resolver, {owner.__name__: owner})
        source.directive = source.directive or "inline"
        return source

    if isinstance(found, property) and receiver is not None:
        return method(found.fget).call(e, [receiver], {}, at)
    if isinstance(found, staticmethod | classmethod) and inspect.isfunction(found.__func__):
        given = [sugar(owner, resolver, at)] * isinstance(found, classmethod)
        return callables.Partial(method(found.__func__), given, {})
    if isinstance(found, FunctionType):
        return callables.Partial(method(found), [receiver] if receiver else [], {})
    return None if name.startswith("__") else constants.of_python(found, at)
