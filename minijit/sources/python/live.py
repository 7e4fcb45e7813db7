"""What live Python objects mean in a script, and the Resolver that finds them for a function."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType, UnionType
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import types
from minijit.builtin_types import is_pythons, package_of
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, directives, hints
from minijit.frontend.builtins import basics, builtin_names
from minijit.frontend.parsing import syntax
from minijit.frontend.resolver import Resolver
from minijit.frontend.sugar import callables, exception_values, functions, namespaces
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue, Unusable
from minijit.frontend.sugar.first_class import Constant
from minijit.ir import Function
from minijit.sources.python import (
    class_checks,
    constants,
    live_classes,
    live_objects,
    signatures,
    source_code,
    wrappers,
)
from minijit.sources.python.live_annotations import annotations_of
from minijit.sources.pytorch import torch_objects
from minijit.types import Type
from minijit.values import Future, Instance

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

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
    if constants.is_proxy(obj):
        return Unusable(
            f"a `{type(obj).__name__}` that stands for another object cannot be compiled"
        )
    if (
        found := constants.of_python(obj, at)
        or torch_objects.sugar(obj, resolver, at)
        or _ours(obj)
    ):
        return found
    if isinstance(obj, ModuleType):
        return live_objects.PythonModule(obj, resolver)
    if typing.get_args(obj) or isinstance(obj, typing.NewType | typing.TypeVar) or _is_alias(obj):
        return live_objects.Alias(obj, resolver)
    if obj is np.ndarray or obj is type(None):
        return (
            builtin_names.resolve("Tensor" if obj is np.ndarray else "NoneType") or SugaredValue()
        )
    if obj is Future or obj is directives.is_of_type:
        return builtin_names.resolve("Future" if obj is Future else "isinstance") or SugaredValue()
    if found := _of_library(obj):
        return found
    if isinstance(obj, type):
        return _class(obj, resolver, at)
    if type(obj) is MethodType and not is_pythons(obj.__func__):
        return callables.Partial(
            sugar(obj.__func__, resolver, at), [sugar(obj.__self__, resolver, at)], {}
        )
    if type(obj) is functools.partial:
        given = [sugar(each, resolver, at) for each in obj.args]
        keywords = {keyword: sugar(each, resolver, at) for keyword, each in obj.keywords.items()}
        return callables.Partial(sugar(obj.func, resolver, at), given, keywords)
    if wrappers.is_cache(obj) and not is_pythons(obj) and not directives.directive_of(obj):
        return wrappers.Cached(source_function(obj.__wrapped__, resolver))
    if is_function(obj):
        return source_function(obj, resolver)
    if isinstance(obj, list | tuple | dict) and not constants.is_unlike_its_base(obj):
        return live_objects.Collection(obj, resolver)
    return live_objects.PythonObject(obj, resolver)


def _of_library(obj: Any) -> SugaredValue | None:
    """A function or class of Python's or numpy's. A wrapper may carry the name of one."""
    if isinstance(obj, np.ufunc) or (callable(obj) and _is_written_in(obj, "numpy")):
        return live_objects.NumpyFunction(getattr(obj, "__name__", ""))
    named = obj if inspect.isroutine(obj) or isinstance(obj, type) else type(obj)
    module = getattr(named, "__module__", None) or ""
    name = getattr(obj, "_name", None) if module.startswith("typing") else None
    name = str(name or getattr(named, "__name__", ""))
    if vars(sys.modules.get(module, object)).get(name) is not obj:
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


def _is_written_in(obj: Any, package: str) -> bool:
    has_own_home = inspect.isroutine(obj) or isinstance(obj, type)
    return package_of(obj if has_own_home else type(obj)) == package


def _class(cls: type, resolver: Resolver, at: Span) -> SugaredValue:
    if issubclass(cls, Exception):
        return _LiveException(cls)
    if is_pythons(cls):
        return live_objects.PythonObject(cls, resolver)
    return live_classes.sugar(cls, resolver, at)


class _LiveException(exception_values.ExceptionClass):
    def call(self, build: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        class_checks.check_exception(self.kind, at)
        return super().call(build, args, kwargs, at)


def is_function(obj: Any) -> bool:
    """Whether `source_function` takes it."""
    inner = unwrapped(obj)
    if wrappers.is_cache(inner) and directives.directive_of(obj) == "ignore":
        return True
    return type(inner) is FunctionType and not is_pythons(inner)


def _is_alias(obj: Any) -> bool:
    """Whether a `type` statement made it."""
    return type(obj).__name__ == "TypeAliasType"


def _ours(obj: Any) -> SugaredValue | None:
    """What minijit itself has made: an operator of the stand-in, or something compiled."""
    if not _is_written_in(obj, "minijit"):  # `functools.wraps` copies the attributes
        return None
    own = getattr(obj, "__dict__", {})
    if "__minijit_operator__" in own:
        return namespaces.BuiltinFunction(own["__minijit_operator__"])
    if "__minijit_namespace__" in own:
        return namespaces.BuiltinModule(*own["__minijit_namespace__"].split("::"))
    if isinstance(own.get("_instance"), Instance):
        return Constant(own["_instance"])
    if not isinstance(own.get("_function"), Function):
        return None
    compiled = own.get("_source") or functions.CompiledFunction(own["_function"])
    receiver = own["_receiver"]
    return compiled if receiver is None else callables.Partial(compiled, [Constant(receiver)], {})


def unwrapped(function: Any) -> Any:
    return wrappers.unwrapped(function)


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
    directive = directives.directive_of(function) or directives.directive_of(inner)
    if directive == "ignore":  # Python runs the wrappers, so only the signature matters
        inner = inspect.unwrap(inner)
    if type(inner) is not FunctionType:
        raise CompileError(f"a `{type(inner).__name__}` is not a function that can be compiled")

    def read() -> definitions.Definition:
        wrappers.check_is_users(inner)
        node, names = signatures.as_it_runs(inner, source_code.parse_function(inner))
        if directive == "ignore" and node.returns is None and _returns_nothing(function, node):
            node = dataclasses.replace(node, returns=syntax.Literal(node.span, None))
        resolver = PythonResolver(inner, beside=beside)
        resolver.extra.update(extra or {}, **names)
        return definitions.Definition(
            node,
            resolver,
            defaults=signatures.defaults_of(inner, node),
            annotations=annotations_of(inner),
            is_lenient=package_of(inner) in ("torch", "minijit"),
        )

    return _LiveFunction(qualified_name(inner), read, directive, function)


class _LiveFunction(functions.SourceFunction):
    def attr(self, build: Emitter, name: str, at: Span) -> SugaredValue:
        if name in getattr(self.python, "__dict__", ()):
            return sugar(vars(self.python)[name], build.scope.definition.resolver, at)
        return super().attr(build, name, at)


def _returns_nothing(function: Any, node: syntax.Function) -> bool:
    """A stub that only raises, and a wrapper, may stand for a function that gives a tensor."""
    steps = syntax.walk(node.body, in_functions=False)
    results = [each.value for each in steps if isinstance(each, syntax.Jump) and each.value]
    gives_none = all(isinstance(each, syntax.Literal) and each.value is None for each in results)
    is_stub = any(isinstance(each, syntax.Raise) for each in node.body)
    return gives_none and not is_stub and not hasattr(unwrapped(function), "__wrapped__")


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

    if type(found) is property and receiver is not None:
        return method(found.fget).call(e, [receiver], {}, at)
    if isinstance(found, staticmethod | classmethod) and inspect.isfunction(found.__func__):
        given = [sugar(owner, resolver, at)] * isinstance(found, classmethod)
        return callables.Partial(method(found.__func__), given, {})
    if isinstance(found, FunctionType):
        return callables.Partial(method(found), [receiver] if receiver else [], {})
    members = vars(owner or object).get("_member_map_", {}).values()
    if receiver is not None and any(name in vars(each) for each in members):
        raise receiver.refuse(f"has `{name}` on each member, which a script cannot read", at)
    if found is _NOTHING or name.startswith("__"):
        return None
    constant = None if hasattr(type(found), "__get__") else constants.of_python(found, at)
    if constant is None and owner is not None:
        raise class_checks.descriptor_refusal(owner, name, found, at)
    return constant
