"""The script types of live Python classes: enums, named tuples, dataclasses and plain ones."""

from __future__ import annotations

import abc
import dataclasses
import dis
import enum
import functools
import inspect
import sys
import typing
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.diagnostics import CompileError, Span
from minijit.frontend import definitions
from minijit.frontend.classes import dataclass_methods, script_class
from minijit.frontend.names import constants, python, python_objects, pytorch
from minijit.frontend.names.live_annotations import annotations_of
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import class_values, functions, tuples
from minijit.frontend.sugar.base import SugaredValue
from minijit.ir import Function
from minijit.locks import COMPILING
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.names.resolver import Resolver

# Kept on the class itself, so that every function agrees on its type and both die together.
_SLOT = "__minijit_class__"
_IMMUTABLE = 1 << 8  # among the flags of a class that is written in C
_EMPTY_BASES = (object, abc.ABC, typing.Generic)


class _Kept:
    """It pickles as nothing, for the libraries that pickle classes by value."""

    def __init__(self, sugared: Any = None) -> None:
        self.sugared = sugared

    def __reduce__(self) -> tuple[Any, ...]:
        return _Kept, ()


def _kept(cls: type) -> Any:
    return vars(cls).get(_SLOT, _Kept()).sugared


def _keep(cls: type, sugared: Any) -> Any:
    setattr(cls, _SLOT, _Kept(sugared))
    return sugared


def sugar(cls: type, resolver: Resolver | None, at: Span) -> SugaredValue:
    if issubclass(cls, enum.Enum):
        return class_values.EnumClass(enum_type(cls, at))
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return named_tuple(cls, at)
    if "__torch_script_interface__" in vars(cls):
        return _kept(cls) or _interface(cls)
    bases = [each for each in cls.__mro__ if each not in _EMPTY_BASES]
    if (
        pytorch.is_module_class(cls)
        or not bases
        or any(each.__flags__ & _IMMUTABLE for each in bases)
    ):
        return python_objects.PythonObject(cls, resolver or _resolver(cls))
    try:
        return class_values.ClassValue(declare_class(cls, at).type)
    except CompileError as error:
        return python_objects.PythonObject(cls, resolver or _resolver(cls), error)


def _interface(cls: type) -> SugaredValue:
    """A class marked `torch.jit.interface`: any class that has its methods will do for it."""
    resolver = _resolver(cls)
    stubs = {
        name: each
        for name, each in vars(cls).items()
        if inspect.isfunction(each) and name != "__init__"
    }

    def define(name: str) -> Function | None:
        if name not in stubs:
            return None
        stub = python.source_function(stubs[name], resolver, resolver.extra).definition
        definition = dataclasses.replace(stub, syntax=syntax.raising(stub.syntax), receiver=made)
        return Function(f"{made.name}.{name}", definition.compile)

    made = types.ClassType(python.qualified_name(cls), define)
    made.is_interface, made.is_module, made.method_names = (
        True,
        pytorch.is_module_class(cls),
        [*stubs],
    )
    return _keep(cls, class_values.ClassValue(made))  # type: ignore[no-any-return]


def _resolver(cls: type) -> python.PythonResolver:
    resolver = python.PythonResolver(getattr(sys.modules.get(cls.__module__), "__dict__", {}))
    resolver.extra[cls.__name__] = cls
    return resolver


def enum_type(cls: type[enum.Enum], at: Span) -> types.EnumType:
    if _kept(cls) is None:
        kinds = {types.type_of(each.value) for each in cls}
        if len(kinds) != 1 or not kinds <= {types.INT, types.FLOAT, types.STR}:
            raise CompileError(
                f"the members of `{cls.__name__}` must be all ints, floats or strings", at
            )
        _keep(cls, types.EnumType(python.qualified_name(cls), cls, kinds.pop()))
    return _kept(cls)  # type: ignore[no-any-return]


def named_tuple(cls: Any, at: Span) -> tuples.NamedTupleClass:
    if _kept(cls) is _Kept:
        raise CompileError(f"`{cls.__name__}` cannot hold itself", at, help="make it a class")
    if _kept(cls) is None:
        home = next(each for each in cls.__mro__ if "_fields" in vars(each))
        written, resolver = annotations_of(home), _resolver(home)
        _keep(cls, _Kept)
        try:
            elements = tuple(
                python.annotation_type(written[name], resolver, at)
                if name in written
                else types.TENSOR
                for name in cls._fields
            )
        finally:
            _keep(cls, None)
        defaults = {name: _default(value, at) for name, value in cls._field_defaults.items()}
        type = types.TupleType(elements, cls._fields, python.qualified_name(cls), cls)
        _keep(cls, tuples.NamedTupleClass(type, defaults))
    return _kept(cls)  # type: ignore[no-any-return]


def _default(value: Any, at: Span) -> Any:
    constant = constants.of_python(value, at)
    if constant is None:
        raise CompileError(f"a field's default cannot be a `{type(value).__name__}`", at)
    return constant.value


def declare_class(cls: type, at: Span) -> script_class.ScriptClass:
    with COMPILING:
        if _kept(cls) is not None:
            return _kept(cls)  # type: ignore[no-any-return]
        bases = [each for each in cls.__bases__ if each not in _EMPTY_BASES]
        if len(bases) > 1:
            raise CompileError(
                f"`{cls.__name__}` has several bases, and a script class may have one", at
            )
        base = declare_class(bases[0], at) if bases else None
        if _kept(cls) is not None:  # its base mentions it
            return _kept(cls)  # type: ignore[no-any-return]
        made: script_class.ScriptClass = _keep(
            cls,
            script_class.ScriptClass(script_class.Outline(python.qualified_name(cls), base, cls)),
        )
        made.type.declare_subclass = lambda subclass: declare_class(subclass, at).type
        try:
            _fill_outline(made, cls, at)
            made.declare(at)
        except BaseException:
            _keep(cls, None)
            raise
        return made


def _fill_outline(made: script_class.ScriptClass, cls: type, at: Span) -> None:
    outline, resolver = made.outline, _resolver(cls)

    def method(function: Any) -> functions.SourceFunction:
        source = python.source_function(function, resolver, resolver.extra)
        read = source.read
        source.read = lambda: dataclasses.replace(read(), home=made)
        return source

    def static(name: str, at: Span) -> SugaredValue | None:
        found = vars(cls).get(name, resolver)
        if isinstance(found, staticmethod):
            return statics.setdefault(name, method(found.__func__))
        is_plain = found is not resolver and not hasattr(type(found), "__get__")
        return python.sugar(found, resolver, at) if is_plain and not name.startswith("__") else None

    statics: dict[str, SugaredValue] = {}
    is_record = "__dataclass_params__" in vars(cls)
    for name, found in vars(cls).items():
        if isinstance(found, property):
            halves = {"getter": found.fget, "setter": found.fset}
            outline.methods |= {
                f"__{name}_{half}": method(each) for half, each in halves.items() if each
            }
        elif isinstance(found, classmethod):
            outline.class_methods[name] = method(found.__func__)
        elif inspect.isfunction(inner := inspect.unwrap(found) if callable(found) else None):
            is_generated = is_record and inner.__code__.co_filename == "<string>"
            if not is_generated and (name == "__new__" or not isinstance(found, staticmethod)):
                outline.methods[name] = method(found)
    outline.statics = static
    outline.declare_subclasses = functools.partial(_declare_subclasses, cls, at)
    outline.fields = {
        name: functools.partial(_field_type, written, resolver, at)
        for name, written in annotations_of(cls).items()
        if is_record or name not in vars(cls) or _is_set_on_self(made, name)
    }
    if is_record:
        parameters = vars(cls)["__dataclass_params__"]
        options = {
            name: getattr(parameters, name) for name in ("init", "repr", "eq", "order", "frozen")
        }
        dataclass_methods.add_methods(
            made, [_field(each, resolver, at) for each in dataclasses.fields(cls)], options
        )


def _declare_subclasses(cls: Any, at: Span) -> None:
    for each in cls.__subclasses__():
        sugar(each, None, at)


def _is_set_on_self(made: script_class.ScriptClass, name: str) -> bool:
    """A class attribute with a value is a constant, unless a method sets it on an instance."""
    codes = (python.unwrapped(each.python).__code__ for each in made.outline.methods.values())
    steps = (step for code in codes for step in dis.get_instructions(code))
    return any(step.opname == "STORE_ATTR" and step.argval == name for step in steps)


def _field_type(written: Any, resolver: Resolver, at: Span) -> Type | None:
    if typing.get_origin(written) is typing.ClassVar or written in (
        typing.Final,
        dataclasses.KW_ONLY,
    ):
        return None
    if isinstance(written, str):
        return definitions.without_body(resolver, at).type_in(written)
    return python.annotation_type(written, resolver, at)


def _field(field: dataclasses.Field[Any], resolver: Resolver, at: Span) -> dataclass_methods.Field:
    default, factory = (
        None if each is dataclasses.MISSING else python.sugar(each, resolver, at)
        for each in (field.default, field.default_factory)
    )
    return dataclass_methods.Field(
        field.name, default, factory, field.init, field.repr, field.compare, field.kw_only is True
    )
