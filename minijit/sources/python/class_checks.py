"""The allow-lists for live classes: what one may hold, and still mean the same in a script."""

from __future__ import annotations

import abc
import dataclasses
import enum
import functools
import inspect
import re
import typing
from collections.abc import Callable, Collection, Iterator
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from minijit.builtin_types import INERT_NAMES, is_pythons, is_special, package_of
from minijit.diagnostics import CompileError, Span
from minijit.frontend.classes.members import OF_CLASSES, OF_NAMED_TUPLES, OPERATORS
from minijit.sources.python import live_functions

_METACLASSES = (type, object, abc.ABCMeta, enum.EnumType)
_OF_ENUMS = OPERATORS | {"__bool__", "__hash__", "__str__", "__repr__", "__format__"}
_TUPLE_METHODS = ("index", "count", "_make", "_replace", "_asdict", "_fields")


def _refusal(cls: type, name: str, at: Span) -> CompileError:
    return CompileError(f"`{cls.__name__}` has a `{name}`, which a script cannot run", at)


def _special_members(cls: type) -> Iterator[tuple[str, Any]]:
    """The special members of a class's own body that can act. `__version__ = "1"` cannot."""
    for name, member in vars(cls).items():
        acts = callable(member) or hasattr(type(member), "__get__")
        if is_special(name) and name not in INERT_NAMES and (acts or member is None):
            yield name, member


def _check_special_members(
    cls: type,
    home: type,
    allowed: Collection[str],
    is_exempt: Callable[[str, Any], object],
    at: Span,
) -> None:
    """Refuse each special member of `home` that is not an `allowed` method or else exempt."""
    for name, member in _special_members(home):
        is_allowed = name in allowed and live_functions.is_function(member)
        if not (is_allowed or is_exempt(name, member)):
            raise _refusal(cls, name, at)


def _is_data_descriptor(member: Any) -> bool:
    return hasattr(type(member), "__set__") or hasattr(type(member), "__delete__")


def _check_metaclass(cls: type, at: Span) -> None:
    """Refuse a metaclass that takes part in making or testing instances, not just the class."""
    for metaclass in type.mro(type(cls)):
        if metaclass in _METACLASSES:
            continue
        hiding = (name for name, member in vars(metaclass).items() if _is_data_descriptor(member))
        for name in (*dict(_special_members(metaclass)), *hiding):
            if name not in ("__prepare__", "__repr__", *INERT_NAMES):
                message = f"`{cls.__name__}` has a metaclass whose `{name}` a script cannot run"
                raise CompileError(message, at)


def check_instance_test(cls: type, at: Span) -> None:
    """Refuse an `__instancecheck__`: a script answers `isinstance` from the classes alone."""
    test = type(cls).__instancecheck__
    is_by_class = test in (type.__instancecheck__, abc.ABCMeta.__instancecheck__)
    is_protocol = package_of(test) == "typing" and not vars(cls).get("_is_protocol")
    if not (is_by_class or is_protocol or package_of(test) == "torch"):
        message = f"`{cls.__name__}` has an `__instancecheck__`, which a script cannot run"
        raise CompileError(message, at)


def check_class(cls: type, at: Span) -> None:
    """Refuse what a script cannot run in a class's own body. Each base is checked in its turn."""
    _check_metaclass(cls, at)
    _check_dataclass(cls, at)

    def is_generated_or_off(name: str, member: Any) -> object:
        is_off = name == "__hash__" and (member is None or member is object.__hash__)
        return is_off or derived_ordering(member) or is_from_dataclass(cls, member)

    _check_special_members(cls, cls, OF_CLASSES, is_generated_or_off, at)
    if "__new__" in vars(cls):
        raise _refusal(cls, "__new__", at)
    if "__init__" in vars(cls) and not live_functions.is_function(vars(cls)["__init__"]):
        raise _refusal(cls, "__init__", at)
    for name, member in vars(cls).items():
        is_slot = isinstance(member, MemberDescriptorType | GetSetDescriptorType)
        is_known = type(member) is property or (is_slot and member.__name__ == name)
        if _is_data_descriptor(member) and not is_known:
            raise descriptor_refusal(cls, name, member, at)


def descriptor_refusal(cls: type, name: str, member: Any, at: Span) -> CompileError:
    message = f"`{cls.__name__}.{name}` is a `{type(member).__name__}`, which a script cannot run"
    return CompileError(message, at, help="make it a method, a `property` or a plain attribute")


def is_from_dataclass(cls: type, member: Any) -> bool:
    """Whether `@dataclass` wrote this method."""
    if package_of(member) in ("dataclasses", "reprlib"):
        member = getattr(member, "__wrapped__", member)
    written_in = getattr(getattr(member, "__code__", None), "co_qualname", "")
    return "__dataclass_params__" in vars(cls) and written_in.startswith("__create_fn__.")


def _check_dataclass(cls: Any, at: Span) -> None:
    """Refuse a dataclass whose fields have changed: a script's `__init__` is written from them."""
    made = vars(cls).get("__init__")
    if made is None or not is_from_dataclass(cls, made):
        return
    fields, missing = cls.__dataclass_fields__, dataclasses.MISSING
    has_other_default = any(
        fields[name].default_factory is missing and default is not fields[name].default
        for name, default in live_functions.defaults_of(made).items()
    )
    calls_post_init = "__post_init__" in made.__code__.co_names
    if has_other_default or hasattr(cls, "__post_init__") != calls_post_init:
        raise CompileError(f"`{cls.__name__}` has been changed since it was made a dataclass", at)


def derived_ordering(member: Any) -> tuple[str, ...]:
    """For a method that `functools.total_ordering` wrote: its comparison, and the one it uses."""
    is_theirs = inspect.isfunction(member) and package_of(member) == "functools"
    found = is_theirs and re.fullmatch(r"_(..)_from_(..)", member.__code__.co_name)
    return found.groups() if found else ()


def _users_classes(cls: type) -> Iterator[type]:
    known = (abc.ABC, typing.Generic)
    return (each for each in cls.__mro__ if each not in known and not is_pythons(each))


def check_named_tuple(cls: Any, at: Span) -> None:
    """Refuse a named tuple whose class replaces what a script does for any tuple."""
    _check_metaclass(cls, at)
    for each in _users_classes(cls):
        is_home = "_fields" in vars(each) and tuple in each.__bases__
        is_generated = functools.partial(_is_generated, is_home)
        _check_special_members(cls, each, OF_NAMED_TUPLES, is_generated, at)
        fixed = ["__init__", *_TUPLE_METHODS, *cls._fields]
        if each is not cls and not is_home:
            fixed.append("__new__")
        for name in fixed:
            if name in vars(each) and not is_generated(name, vars(each)[name]):
                raise _refusal(cls, name, at)


def _is_generated(is_home: bool, name: str, member: Any) -> bool:
    """Whether `namedtuple` wrote a member. `is_home` says that it made the member's class."""
    written = getattr(member, "__func__", member) if hasattr(member, "__name__") else type(member)
    return is_home and (name == "_fields" or package_of(written) in ("collections", "_collections"))


def check_exception(cls: type, at: Span) -> None:
    """Refuse what changes an exception's truth or attributes: a script has only its message."""
    _check_metaclass(cls, at)
    for each in _users_classes(cls):
        for name in ("__bool__", "__len__", "__getattribute__"):
            if name in vars(each):
                raise _refusal(cls, name, at)


def check_enum(cls: type[enum.Enum], at: Span) -> None:
    """Refuse an enum whose members do not behave as their names and values say."""
    _check_metaclass(cls, at)
    standard = [each for each in (*cls.__mro__, enum.Flag) if is_pythons(each)]

    def is_inherited(name: str, member: Any) -> bool:
        # `enum` copies some methods of its own classes, and of the builtins, into each enum.
        theirs = (each for base in standard for each in vars(base).values())
        return member is None or any(member is each for each in theirs)

    for each in _users_classes(cls):
        _check_special_members(cls, each, _OF_ENUMS, is_inherited, at)
        for name in ("name", "value"):
            if name in vars(each) and name not in cls.__members__:
                raise _refusal(cls, name, at)
    for member in cls.__members__.values():
        for kind in (int, float, str):
            if isinstance(member, kind) and kind.__eq__(member, member.value) is not True:
                message = f"`{cls.__name__}.{member.name}` is a `{kind.__name__}` unlike its value"
                raise CompileError(message, at)
        for name in vars(member):
            if not name.startswith("_") and hasattr(cls, name):
                message = f"`{cls.__name__}.{member.name}` hides its class's `{name}`"
                raise CompileError(message, at)
