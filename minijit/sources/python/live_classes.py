"""The script types of live Python classes: enums, named tuples, dataclasses and plain ones.

What each class has become is cached, without changing the class or keeping it alive.
"""

from __future__ import annotations

import abc
import dataclasses
import dis
import enum
import functools
import inspect
import operator
import re
import sys
import typing
import weakref
from types import GetSetDescriptorType, MemberDescriptorType
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.builtin_types import INERT_NAMES, defining_class, is_pythons
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions, directives, hints
from minijit.frontend.classes import generated_methods, script_class
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import class_values, exception_values, functions, tuples
from minijit.frontend.sugar.base import Args, Kwargs, SugaredValue
from minijit.ir import Function
from minijit.locks import COMPILING
from minijit.sources.python import (
    class_checks,
    constants,
    live,
    live_functions,
    live_objects,
)
from minijit.sources.python.live_annotations import annotations_of
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.python.live import LiveResolver

_IMMUTABLE = 1 << 8  # among the flags of a class that is written in C
_EMPTY_BASES = (object, abc.ABC, typing.Generic)
_enums: weakref.WeakValueDictionary[int, types.EnumType] = weakref.WeakValueDictionary()


def sugar(cls: type, resolver: LiveResolver, at: Span) -> SugaredValue:
    """What a class means. One that cannot be a script class is still an object with attributes."""
    if issubclass(cls, Exception):
        return _LiveException(cls)
    if is_pythons(cls):
        return live_objects.PythonObject(cls, resolver)
    if issubclass(cls, enum.Enum):
        return class_values.EnumClass(enum_type(cls, at))
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return named_tuple(cls, resolver, at)
    if directives.is_interface(cls):
        return interface(cls, resolver, is_module=False)
    bases = [each for each in cls.__mro__ if each not in _EMPTY_BASES]
    if not bases or any(each.__flags__ & _IMMUTABLE for each in bases):
        return live_objects.PythonObject(cls, resolver)
    try:
        return class_values.ClassValue(_declare_class(cls, resolver, at).type)
    except CompileError as error:
        return live_objects.PythonObject(cls, resolver, error)


class _LiveException(exception_values.ExceptionClass):
    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        class_checks.check_exception(self.kind, at)
        return super().call(e, args, kwargs, at)


def interface(cls: type, outer: LiveResolver, is_module: bool) -> SugaredValue:
    """A class marked `torch.jit.interface`: any class that has its methods will do for it."""
    if kept := _recall(cls):
        return class_values.ClassValue(kept)
    resolver = _resolver(cls, outer)
    stubs = {name: each for name, each in vars(cls).items() if inspect.isfunction(each)}
    stubs.pop("__init__", None)

    def define(name: str) -> Function | None:
        if name not in stubs:
            return None
        stub = live_functions.source_function(stubs[name], resolver, resolver.extra).definition
        definition = dataclasses.replace(stub, syntax=syntax.raising(stub.syntax), receiver=made)
        return Function(f"{made.name}.{name}", definition.compile)

    made = types.ClassType(live_functions.qualified_name(cls), define)
    made.is_interface, made.is_module, made.method_names = True, is_module, [*stubs]
    define.kept = _remember(cls, made)  # type: ignore[attr-defined]
    return class_values.ClassValue(made)


def _resolver(cls: type, outer: LiveResolver) -> LiveResolver:
    """A resolver for the class's module. It shares no objects with `outer`, which it outlives."""
    names = getattr(sys.modules.get(cls.__module__), "__dict__", {})
    resolver = live.LiveResolver(names, outer.plugin)
    resolver.extra[cls.__name__] = cls
    return resolver


def enum_type(cls: type[enum.Enum], at: Span) -> types.EnumType:
    class_checks.check_enum(cls, at)
    with COMPILING:
        if (type := _enums.get(id(cls))) is None:
            held = hints.enum_value_type(cls.__name__, [each.value for each in cls], at)
            type = _enums[id(cls)] = types.EnumType(live_functions.qualified_name(cls), cls, held)
        return type


def named_tuple(cls: Any, outer: LiveResolver, at: Span) -> tuples.NamedTupleClass:
    """The class of a named tuple. Types with the same fields are equal, so it is not cached."""
    class_checks.check_named_tuple(cls, at)
    home = defining_class(cls.__mro__, "_fields") or cls
    written, resolver = annotations_of(home), _resolver(home, outer)
    with COMPILING:
        if _recall(cls):
            raise CompileError(f"`{cls.__name__}` cannot hold itself", at, help="make it a class")
        being_read = _remember(cls, True)
        try:
            elements = tuple(
                resolver.resolve_annotation(written[name], at) if name in written else types.TENSOR
                for name in cls._fields
            )
        finally:
            being_read.made = None
    given = live_functions.defaults_of(home.__new__)
    defaults = {name: _default(value, resolver, at) for name, value in given.items()}
    type = types.TupleType(elements, cls._fields, live_functions.qualified_name(cls), cls)
    return tuples.NamedTupleClass(type, defaults)


def _default(value: Any, resolver: LiveResolver, at: Span) -> Any:
    constant = constants.of_python(value, resolver, at)
    if constant is None:
        raise CompileError(f"a field's default cannot be a `{type(value).__name__}`", at)
    return constant.value


def _declare_class(cls: type, outer: LiveResolver, at: Span) -> script_class.ScriptClass:
    """The script class of a plain class or a dataclass, and first those of its bases."""
    with COMPILING:
        made: script_class.ScriptClass | None = _recall(cls)
        if made is not None:
            return made
        bases = [each for each in cls.__bases__ if each not in _EMPTY_BASES]
        if len(bases) > 1:
            raise CompileError(
                f"`{cls.__name__}` has several bases, and a script class may have one", at
            )
        class_checks.check_class(cls, at)
        base = _declare_class(bases[0], outer, at) if bases else None
        made = _recall(cls)
        if isinstance(made, script_class.ScriptClass):  # its base mentions it
            return made
        name, resolver = live_functions.qualified_name(cls), _resolver(cls, outer)
        made = script_class.ScriptClass(script_class.Outline(name, base, cls, resolver))
        made.outline.kept = _remember(cls, made, resolver)
        made.type.declare_subclass = lambda subclass: _declare_class(subclass, resolver, at).type
        try:
            _fill_outline(made, cls, resolver, at)
            made.declare(at)
        except BaseException:
            made.outline.kept.made = None
            raise
        return made


def _fill_outline(
    made: script_class.ScriptClass, cls: Any, resolver: LiveResolver, at: Span
) -> None:
    """Sort the members of a class's own body into methods, properties, statics and fields."""
    outline, members = made.outline, dict(vars(cls))

    def method(function: Any) -> functions.SourceFunction:
        source = live_functions.source_function(function, resolver, resolver.extra)
        read = source.read
        source.read = lambda: dataclasses.replace(read(), home=made)
        return source

    def static(name: str, at: Span) -> SugaredValue | None:
        if name not in outline.static_names:
            return None
        found = members[name]
        if type(found) is staticmethod and live_functions.is_function(found.__func__):
            return statics.setdefault(name, method(found.__func__))
        if type(found) is not staticmethod and hasattr(type(found), "__get__"):
            raise class_checks.descriptor_refusal(cls, name, found, at)
        return resolver.resolve_object(found.__func__ if type(found) is staticmethod else found, at)

    statics: dict[str, SugaredValue] = {}
    generated = {
        name for name, each in members.items() if class_checks.is_from_dataclass(cls, each)
    }
    for name, found in members.items():
        if name in generated or isinstance(found, MemberDescriptorType | GetSetDescriptorType):
            continue
        if ordering := class_checks.derived_ordering(found):
            outline.methods[name] = generated_methods.derived_ordering(made, *ordering)
        elif type(found) is property and all(
            map(live_functions.is_function, filter(None, (found.fget, found.fset)))
        ):
            for half, each in (("getter", found.fget), ("setter", found.fset)):
                if each:
                    outline.methods[f"__{name}_{half}"] = method(each)
        elif type(found) is classmethod and live_functions.is_function(found.__func__):
            outline.class_methods[name] = method(found.__func__)
        elif hasattr(type(found), "__get__") and live_functions.is_function(found):
            if not name.startswith("__annotate"):  # Python 3.14's lazy annotations
                outline.methods[name] = method(found)
        elif not name.startswith("__") or name == "__hash__":
            outline.static_names.add(name)
    outline.statics = static
    outline.declare_subclasses = lambda: [
        sugar(each, resolver, at) for each in cls.__subclasses__()
    ]
    is_record = "__dataclass_params__" in members
    outline.fields = {
        name: functools.partial(_field_type, written, resolver, at)
        for name, written in annotations_of(cls).items()
        if is_record or name not in outline.static_names or _is_set_on_self(made, name)
    }
    if is_record:
        _add_record(made, members, generated, resolver, at)


def _add_record(
    made: script_class.ScriptClass,
    members: dict[str, Any],
    generated: set[str],
    resolver: LiveResolver,
    at: Span,
) -> None:
    """Give a dataclass its fields and generated methods."""
    outline, declared = made.outline, members["__dataclass_fields__"]
    # Only the private names of `dataclasses` tell its `InitVar`s.
    kinds = {name: each._field_type.name for name, each in declared.items()}
    fields = [
        _field(each, kinds[name] == "_FIELD_INITVAR", resolver, at)
        for name, each in declared.items()
        if kinds[name] != "_FIELD_CLASSVAR"
    ]
    outline.fields = {n: each for n, each in outline.fields.items() if kinds.get(n) == "_FIELD"}
    generated_methods.add_methods(made, fields, generated)


def _is_set_on_self(made: script_class.ScriptClass, name: str) -> bool:
    """Whether a method assigns to the attribute, which makes it a field and not a constant."""
    written = (inspect.unwrap(each.python) for each in made.outline.methods.values() if each.python)
    codes = (each.__code__ for each in written if inspect.isfunction(each))
    steps = (step for code in codes for step in dis.get_instructions(code))
    return any(step.opname == "STORE_ATTR" and step.argval == name for step in steps)


def _field_type(written: Any, resolver: LiveResolver, at: Span) -> Type | None:
    """The type of an annotated field, or None if the annotation declares no field or no type."""
    is_marker = written in (typing.Final, dataclasses.KW_ONLY)
    if is_marker or typing.get_origin(written) is typing.ClassVar:
        return None
    if isinstance(written, str):
        return definitions.read_type(resolver, syntax.Literal(at, written))
    return resolver.resolve_annotation(written, at)


def _field(
    field: dataclasses.Field[Any], is_init_var: bool, resolver: LiveResolver, at: Span
) -> generated_methods.RecordField:
    def passed_type() -> Type | None:
        written = getattr(field.type, "type", field.type)
        written = getattr(written, "__forward_arg__", written)
        if isinstance(written, str):
            written = re.sub(r"^[\w.]*InitVar\[(.*)\]$", r"\1", written)
        return _field_type(written, resolver, at)

    default, factory = (
        None if each is dataclasses.MISSING else resolver.resolve_object(each, at)
        for each in (field.default, field.default_factory)
    )
    return generated_methods.RecordField(
        field.name,
        default,
        factory,
        init=field.init,
        repr=field.repr,
        compare=field.compare,
        kw_only=field.kw_only is True,
        hash=field.hash,
        passed_type=passed_type if is_init_var else None,
    )


@dataclasses.dataclass
class _CachedClass:
    """What a class has become, and what it held then. The script type keeps this alive."""

    cls: type
    made: Any
    members: list[Any]
    resolver: LiveResolver | None = None  # has seen the classes that it uses


# So that every function agrees on a class's type, for as long as any uses it.
_cache: weakref.WeakValueDictionary[int, _CachedClass] = weakref.WeakValueDictionary()


def _patchable(cls: type) -> list[Any]:
    """All that patching the class, or one of its bases, could replace."""
    found: list[Any] = [*cls.__mro__]
    for each in cls.__mro__[:-1]:
        for name, member in vars(each).items():
            if name in ("__init__", "__new__") or name not in INERT_NAMES:
                function = getattr(member, "__func__", member)
                parts = ("__code__", "__defaults__", "__kwdefaults__")
                found += [name, member]
                found += [getattr(function, p) for p in parts if inspect.isfunction(function)]
    return found


def _is_current(cached: _CachedClass, checked: set[int]) -> bool:
    """Whether neither the class nor one that it uses has been patched since it was cached."""
    if id(cached) in checked:
        return True
    checked.add(id(cached))
    now = _patchable(cached.cls)
    if len(now) != len(cached.members) or not all(map(operator.is_, now, cached.members)):
        return False
    seen = [*cached.resolver.seen.values()] if cached.resolver else []
    used = (each.type.define for _, each in seen if isinstance(each, class_values.ClassValue))
    kept = (each.outline.kept for each in used if isinstance(each, script_class.ScriptClass))
    return all(_is_current(each, checked) for each in kept if each)


def _recall(cls: type) -> Any:
    """What the class has become, or None if it has to be declared anew."""
    cached = _cache.get(id(cls))
    return cached.made if cached and _is_current(cached, set()) else None


def _remember(cls: type, made: Any, resolver: LiveResolver | None = None) -> _CachedClass:
    """Remember what a class has become, for as long as the caller holds the result."""
    cached = _cache[id(cls)] = _CachedClass(cls, made, _patchable(cls), resolver)
    return cached
