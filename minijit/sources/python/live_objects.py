"""Live Python objects that are neither constants, functions nor script classes."""

from __future__ import annotations

import builtins
import collections.abc
import contextlib
import copy
import dis
import gc
import inspect
import numbers
import sys
import typing
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType, ModuleType, UnionType
from typing import TYPE_CHECKING, Any

from minijit import types
from minijit.builtin_types import (
    builtin_base,
    class_attribute,
    difference_from_builtin,
    is_library,
    is_pythons,
    replaced_names,
)
from minijit.diagnostics import CompileError, Span
from minijit.frontend import object_resolver
from minijit.frontend.builtins import reflection
from minijit.frontend.eager import global_writes
from minijit.frontend.parsing import syntax
from minijit.frontend.sugar import callables, class_values, exception_values
from minijit.frontend.sugar.base import Args, Iteration, Kwargs, SugaredValue
from minijit.frontend.sugar.static import StaticDict, StaticTuple
from minijit.instances import misfit
from minijit.ir import Value
from minijit.sources.python import (
    class_checks,
    constants,
    live_classes,
    wrappers,
)
from minijit.sources.python.live_annotations import TypeExpression

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.python.live import LiveResolver

_UNIONS = (typing.Union, UnionType)
_ABSENT = object()
_LOOKING_UP = frozenset(
    """
    super object dict str type isinstance AttributeError KeyError get keys format startswith
    endswith __dict__ __class__ __name__ __getitem__ __getattr__ __getattribute__
    """.split()  # noqa: SIM905
)
_CHANGING = ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "STORE_GLOBAL", "DELETE_", "FOR_ITER")


@dataclass(frozen=True)
class PythonModule(SugaredValue):
    """An imported module. Its attributes are read when compiling."""

    module: ModuleType
    resolver: LiveResolver = field(compare=False)

    def describe(self) -> str:
        return f"the module `{self.module.__name__.removeprefix('minijit.')}`"

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        try:
            return self.resolver.resolve_object(getattr(self.module, name), at)
        except AttributeError:
            raise self.no_attribute(name, at, dir(self.module)) from None


@dataclass(frozen=True, eq=False)
class PythonObject(SugaredValue):
    """Any other object, such as a global of settings. What it has when compiling is constant."""

    obj: Any
    resolver: LiveResolver
    problem: CompileError | None = None  # why a class is not a script class

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PythonObject) and self.obj is other.obj

    def __hash__(self) -> int:
        return id(self.obj)

    def refuse(self, what: str, at: Span, help: str = "") -> CompileError:
        if difference := difference_from_builtin(self.obj):
            base = getattr(builtin_base(type(self.obj)), "__name__", "")
            return super().refuse(f"{what}, as {difference}", at, f"make a plain `{base}` of it")
        if self.problem is None:
            return super().refuse(what, at, help)
        error = copy.copy(self.problem)
        error.stack = [*(each for each in error.stack if each != at), at]
        return error

    def describe(self) -> str:
        if inspect.isroutine(self.obj) or isinstance(self.obj, type):
            return f"Python's `{getattr(self.obj, '__name__', type(self.obj).__name__)}`"
        return f"a Python object of class `{type(self.obj).__name__}`"

    def as_python_class(self, at: Span) -> type | None:
        if not isinstance(self.obj, type):
            return None
        class_checks.check_instance_test(self.obj, at)
        return self.obj

    def is_callable(self) -> bool:
        return callable(self.obj)

    def attr(self, e: Emitter, name: str, at: Span) -> SugaredValue:
        if computed := _computed_attribute(e, self, self.obj, name, at):
            return computed
        is_builtins = hasattr(builtin_base(type(self.obj)) or object, name)
        if is_builtins and not name.startswith("_") and (plain := self._plain(e, at, name)):
            return plain.attr(e, name, at)
        with self.running_python(at):
            found = getattr(self.obj, name, self)
        if found is self:
            raise self.no_attribute(name, at, dir(self.obj))
        return self.resolver.resolve_object(found, at)

    @contextlib.contextmanager
    def running_python(self, at: Span) -> Iterator[None]:
        """Turn whatever the object's own code raises, in a property say, into a CompileError."""
        try:
            yield
        except Exception as error:
            raise CompileError(f"{self.describe()} raised {error!r} when compiling", at) from error

    def _plain(self, e: Emitter, at: Span, *used: str) -> SugaredValue | None:
        """A subclass of dict, list or str as the builtin, if it leaves the `used` methods alone."""
        base = builtin_base(type(self.obj))
        if base not in (dict, list, str):
            return None
        replaced = {*replaced_names(type(self.obj)), *getattr(self.obj, "__dict__", ())}
        if not replaced.isdisjoint(("__getitem__", "__iter__", *used)):
            return None
        plain: Any = "".join(self.obj) if base is str else [*self.obj]
        if base is dict:
            plain = {key: self.obj[key] for key in plain}
        return self.resolver.resolve_object(plain, at).load(e, at)

    def _special(self, e: Emitter, name: str, args: Args, at: Span) -> SugaredValue | None:
        """The result of a special method that the user wrote."""
        if function := _users_method(self.obj, name):
            return self.resolver.resolve_function(function).call_in_place(e, [self, *args], {}, at)
        return None

    def item(self, e: Emitter, index: SugaredValue, at: Span) -> SugaredValue:
        if own := self._special(e, "__getitem__", [index], at):
            return own
        key = index.as_value(e, at) if index.is_first_class else None
        if key and key.is_constant and key.type in (types.STR, types.INT):
            is_there = isinstance(self.obj, dict) and dict.__contains__(self.obj, key.constant)
            if is_there:
                return self.resolver.resolve_object(self.obj[key.constant], at).load(e, at)
        plain = self._plain(e, at, "__missing__")
        return plain.item(e, index, at) if plain else super().item(e, index, at)

    def length(self, e: Emitter, at: Span) -> Value:
        if own := self._special(e, "__len__", (), at):
            return e.convert(own.as_value(e, at), types.INT, "the result of `__len__`")
        plain = self._plain(e, at, "__len__")
        return plain.length(e, at) if plain else super().length(e, at)

    def iterate(self, e: Emitter, at: Span) -> Iteration:
        # `dict(obj)` would take the keys of what is not known as a dict for pairs.
        plain = None if isinstance(self.obj, dict) else self._plain(e, at, "__reversed__")
        return plain.iterate(e, at) if plain else super().iterate(e, at)

    def contains(self, e: Emitter, item: SugaredValue, at: Span) -> Value:
        if own := self._special(e, "__contains__", [item], at):
            return own.truth(e, at)
        plain = self._plain(e, at, "__contains__")
        return plain.contains(e, item, at) if plain else super().contains(e, item, at)

    def truth(self, e: Emitter, at: Span) -> Value:
        name = "__bool__" if hasattr(type(self.obj), "__bool__") else "__len__"
        if own := self._special(e, name, (), at):
            return own.truth(e, at)
        with self.running_python(at):
            return e.constant(bool(self.obj))

    def equals(self, other: SugaredValue, at: Span) -> bool:
        with self.running_python(at):
            if isinstance(other, PythonObject):
                return bool(self.obj == other.obj)
        if any("__eq__" in vars(each) for each in type(self.obj).__mro__[:-1]):
            raise self.refuse(f"cannot be compared with {other.describe()}", at)
        return False

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool:
        return is_subclass(e, type(self.obj), classes)

    def set_attr(self, e: Emitter, name: str, value: SugaredValue, at: Span) -> None:
        raise global_writes.refusal(at)

    def as_value(self, e: Emitter, at: Span) -> Any:
        """A new script object with this one's fields, if its class compiles."""
        cls = type(self.obj)
        if callable(self.obj) or builtin_base(cls) or is_pythons(cls):
            return super().as_value(e, at)
        made = live_classes.sugar(type(self.obj), self.resolver, at)
        if not isinstance(made, class_values.ClassValue):
            return made.as_value(e, at)
        if problem := misfit(self.obj, made.type):
            raise self.refuse(f"cannot be used as a value, as {problem}", at)
        if _holds_itself(self.obj):
            raise self.refuse("holds itself, so cannot be used as a value", at)
        instance = e.node("prim::CreateObject", (), [made.type]).output
        for name, declared in made.type.attributes.items():
            given = self.attr(e, name, at).load(e, at).as_value(e, at)
            given = e.convert(given, declared, f"`{made.type.python}.{name}`")
            e.node("prim::SetAttr", [instance, given], name=name)
        e.notes.global_copies.add(instance)
        return instance

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        if found := object_resolver.class_member(e, type(self.obj), "__call__", self, at):
            return found.call(e, args, kwargs, at)
        raise self.refuse(
            "cannot be called in a script", at, "call it from a function marked `ignore`"
        )


def _holds_itself(obj: Any) -> bool:
    """Whether an object reaches itself through its fields, plain objects and containers."""
    pending, seen = [obj], set[int]()
    while pending:
        holder = pending.pop()
        is_plain_object = not (callable(holder) or is_library(type(holder)))
        if id(holder) not in seen and (is_plain_object or type(holder) in (list, tuple, dict)):
            seen.add(id(holder))
            parts = gc.get_referents(holder)
            if any(each is obj for each in parts):
                return True
            pending += parts
    return False


@dataclass(frozen=True, eq=False)
class Collection(SugaredValue):
    """A container that holds functions, or values with no type in common."""

    obj: Any
    resolver: LiveResolver

    def load(self, e: Emitter, at: Span) -> SugaredValue:
        def load(item: Any) -> SugaredValue:
            return self.resolver.resolve_object(item, at).load(e, at)

        if isinstance(self.obj, dict):
            return StaticDict({key: load(item) for key, item in self.obj.items()})
        if hasattr(self.obj, "_fields"):
            return PythonObject(self.obj, self.resolver)
        items = [load(item) for item in self.obj]
        return _MixedList(items) if isinstance(self.obj, list) else StaticTuple(items)


class _MixedList(StaticTuple):
    """A list of unlike items. A graph holds it as a tuple, so it must not be returned."""

    def as_value(self, e: Emitter, at: Span) -> Value:
        items = constants.stand_for(e, super().as_value(e, at), [])

        def check_not_returned() -> None:
            if any(user.kind == "prim::Return" and not user.block.owner for user in items.users):
                message = "this list has items of unlike types, so would be returned as a tuple"
                raise CompileError(message, at, help="make it a tuple")

        e.defer(check_not_returned)
        return items

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool:
        return is_subclass(e, list, classes)


@dataclass(frozen=True)
class NumpyFunction(SugaredValue):
    """A function of numpy's. Only numpy code can call it."""

    name: str

    def describe(self) -> str:
        return f"numpy's `{self.name}`"

    def call(self, e: Emitter, args: Args, kwargs: Kwargs, at: Span) -> SugaredValue:
        help = "numpy code names nothing of torch. Or call it from a function marked `ignore`"
        raise self.refuse("cannot be called in TorchScript", at, help)


@dataclass(frozen=True, eq=False)
class InstanceOf(SugaredValue):
    """Answers `isinstance` for something whose Python class is known, but is no script type."""

    cls: type

    def is_instance_of(self, e: Emitter, classes: syntax.Syntax) -> bool:
        return is_subclass(e, self.cls, classes)


def is_subclass(e: Emitter, own: type, classes: syntax.Syntax) -> bool:
    """The answer to `isinstance`, for an object whose Python class is known."""
    if isinstance(classes, syntax.Binary):
        return is_subclass(e, own, classes.left) or is_subclass(e, own, classes.right)
    return any(issubclass(own, each) for each in _classes(e, e.expression(classes), e.span))


def _classes(e: Emitter, written: SugaredValue, at: Span) -> Iterator[type]:
    """The Python classes that the second argument of `isinstance` stands for."""
    if (cls := written.as_python_class(at)) is not None:
        yield cls
    elif isinstance(written, exception_values.ExceptionClass):
        yield written.kind
    elif isinstance(written, TypeExpression) and typing.get_origin(written.obj) in _UNIONS:
        for each in typing.get_args(written.obj):
            yield from _classes(e, written.resolver.resolve_object(each, at), at)
    elif isinstance(written, callables.Builtin) and (named := _class_named(written.name)):
        yield named
    elif (declared := written.as_type(at)) is not None:
        for each in types.members(declared):
            if each is types.NUMBER:
                yield numbers.Number
            elif (cls := reflection.python_class(each)) is not object:
                yield cls
            if each is types.TENSOR and "torch" in sys.modules:
                yield sys.modules["torch"].Tensor
    elif (items := written.known_items(e)) is not None:
        for item in items:
            yield from _classes(e, item, at)
    else:
        raise written.refuse("is not a class", at)


def _class_named(name: str) -> type | None:
    for home in (builtins, typing, collections.abc):
        found = vars(home).get(name)
        if isinstance(found := typing.get_origin(found) or found, type) and found is not Any:
            return found
    return None


def _users_method(obj: Any, name: str) -> Any:
    """The special method of an object's class, if it is the user's own."""
    found = class_attribute(type(obj), name)
    is_users = isinstance(found, FunctionType) and not is_library(wrappers.unwrapped(found))
    return found if is_users else None


def _computed_attribute(
    e: Emitter, owner: SugaredValue, obj: Any, name: str, at: Span
) -> SugaredValue | None:
    """The attribute, if the user's code computes it. None if it is safe for Python to read it.

    Such code cannot just be run now: it might count, draw a random number or read a module's state.
    So it is compiled, unless it only looks up a key.
    """
    cls = obj if isinstance(obj, type) else type(obj)
    if (hook := _users_method(obj, "__getattribute__")) and not _only_looks_up(hook, obj):
        raise owner.refuse("has a `__getattribute__`, which a script cannot run", at)
    found = inspect.getattr_static(obj, name, _ABSENT)
    if found is _ABSENT:
        hooks = [_users_method(obj, each) for each in ("__getattr__", "__getitem__", "__missing__")]
        if hooks[0] is None or all(_only_looks_up(each, obj) for each in hooks if each):
            return None
        return _call(e, hooks[0], [owner, e.literal(name)], at)
    if not any(vars(each).get(name) is found for each in (*type(obj).__mro__, *cls.__mro__)):
        return None
    is_property = isinstance(found, property) and not _users_method(found, "__get__")
    if is_property and not is_library(wrappers.unwrapped(found.fget)):
        is_of_own_class = any(vars(each).get(name) is found for each in type(obj).__mro__)
        return _call(e, found.fget, [owner], at) if is_of_own_class else None
    is_chained = type(found) is classmethod and isinstance(found.__func__, property)
    if is_chained or _users_method(found, "__get__"):
        raise class_checks.descriptor_refusal(cls, name, found, at)
    return None


def _call(e: Emitter, function: Any, args: list[SugaredValue], at: Span) -> SugaredValue:
    source = object_resolver.in_scope(e).resolve_function(function)
    return source.call_in_place(e, args, {}, at)


def _only_looks_up(function: FunctionType, obj: Any) -> bool:
    """Whether it changes nothing, and reads no more than the object's own dicts."""
    code = function.__code__
    try:
        own = object.__getattribute__(obj, "__dict__")
    except AttributeError:
        own = {}
    tables = {name for name, each in own.items() if type(each) is dict}
    return (
        set(code.co_names) <= (_LOOKING_UP - function.__globals__.keys()) | tables | {"__name__"}
        and set(code.co_freevars) <= {"__class__"}
        and not any(inspect.iscode(each) for each in code.co_consts)
        and not any(each.opname.startswith(_CHANGING) for each in dis.get_instructions(code))
    )
