"""Copies a live number, string, array or container of those into a script constant."""

from __future__ import annotations

import collections
import dataclasses
import enum
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from minijit import dtypes, limits, types
from minijit.builtin_types import difference_from_builtin
from minijit.diagnostics import CompileError, Span
from minijit.frontend.eager import converted_globals, eager_types
from minijit.frontend.inference import container_types, guesses, widening
from minijit.frontend.sugar.first_class import Constant
from minijit.ir import Value
from minijit.operators.traits import Traits, with_traits
from minijit.sources.python import live_classes, live_objects
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Device

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter
    from minijit.sources.python.live import LiveResolver

_PLAIN: tuple[type, ...] = (int, float, complex, str)


def of_python(
    obj: Any, resolver: LiveResolver, at: Span, within: tuple[int, ...] = ()
) -> Constant | None:
    """A copy of an object as a script value, or None if it is not one.

    `within` has the ids of the containers around it.
    """
    if is_proxy(obj):
        return None
    if isinstance(obj, enum.Enum):
        return Constant(obj, live_classes.enum_type(type(obj), at))
    if is_unlike_its_base(obj):
        return None
    if isinstance(obj, np.generic):
        item = obj.item()
        is_plain = type(item) in (bool, *_PLAIN)
        return _Converted(item, original=obj) if is_plain else None
    if obj is None or isinstance(obj, bool | Device):
        return Constant(obj)
    for kind in _PLAIN:
        if isinstance(obj, kind):
            return Constant(kind(obj))
    if (code := dtypes.code_of(obj)) is not None:
        return Constant(code, meaning=eager_types.of_python(obj))
    try:
        array = resolver.plugin.to_numpy(obj)
    except (TypeError, RuntimeError) as error:
        problem = "this is not a dense tensor of a dtype that numpy has"
        raise CompileError(problem, at, notes=[str(error)]) from None
    if isinstance(array, np.ndarray | Device):
        traits = Traits(getattr(obj, "requires_grad", False) or None)
        return Constant(
            array if isinstance(array, Device) else with_traits(_copy(array, at), traits)
        )
    if isinstance(obj, list | tuple | set | frozenset | dict | range):
        if id(obj) in within or len(within) > limits.TYPE_DEPTH:
            raise CompileError("this container holds itself, or is nested too deeply", at)
        found = _container(obj, resolver, at, (*within, id(obj)))
        return found and dataclasses.replace(found, meaning=eager_types.of_python(obj))
    return None


def is_proxy(obj: Any) -> bool:
    """Whether `isinstance` takes it for what it is not, as it does a mock or a weak proxy."""
    return getattr(obj, "__class__", type(obj)) is not type(obj)


def is_unlike_its_base(obj: Any) -> bool:
    """Whether an object would behave differently as the builtin that it derives from.

    A named tuple's script type keeps its class, so only its instance attributes would be lost.
    """
    if isinstance(obj, tuple) and hasattr(type(obj), "_fields"):
        return bool(getattr(obj, "__dict__", None))
    return difference_from_builtin(obj) is not None


def _copy(array: np.ndarray[Any, Any], at: Span) -> np.ndarray[Any, Any]:
    dtype = array.dtype.newbyteorder("=")
    if dtype not in dtypes.BY_DTYPE:
        raise CompileError(
            f"a tensor cannot be a {type(array).__name__} of dtype {array.dtype}", at
        )
    copy = np.array(array, dtype)
    copy.flags.writeable = False
    return copy


def _container(
    obj: Any, resolver: LiveResolver, at: Span, within: tuple[int, ...]
) -> Constant | None:
    """A container as a constant, if its items are constants that have a type in common."""
    columns = [list(obj), list(obj.values())] if isinstance(obj, dict) else [list(obj)]
    found = [[of_python(each, resolver, at, within) for each in column] for column in columns]
    known = [[each for each in column if each is not None] for column in found]
    numbers = (each.value for column in known for each in column if type(each.value) is int)
    if known != found or not all(INT_MIN <= each <= INT_MAX for each in numbers):
        return None
    held = [[each.type or types.type_of(each.value) for each in column] for column in known]
    values = [[each.value for each in column] for column in known]
    if isinstance(obj, tuple) and type(obj).__name__ != "Size":
        return as_tuple(obj, values[0], held[0], resolver, at)
    kind = (
        "dict" if isinstance(obj, dict) else "set" if isinstance(obj, set | frozenset) else "list"
    )
    if not obj:
        empty = {"dict": dict, "set": set, "list": list}[kind]()
        return _holding(obj, empty, container_types.DEFAULTS[kind])
    parts = [_common(column, kind != "dict") for column in held]
    if None in parts:
        return None
    if isinstance(obj, list) and parts[-1] is types.FLOAT and types.INT in held[-1]:
        floats = list(map(float, values[0]))
        return _WidenedList(floats, types.ListType(types.FLOAT), numbers=values[0])
    if parts[-1] is types.FLOAT:
        values[-1] = list(map(float, values[-1]))
    whole = dict(zip(*values)) if kind == "dict" else set(values[0]) if kind == "set" else values[0]
    return _holding(
        obj, whole, container_types.DEFAULTS[kind].with_parts(tuple(filter(None, parts)))
    )


def as_tuple(
    obj: Any, items: list[Any], held: Iterable[Type], resolver: LiveResolver, at: Span
) -> Constant | None:
    """A tuple or named tuple, from its converted items. None if they do not fit its fields."""
    is_named = hasattr(obj, "_fields")
    own = (
        live_classes.named_tuple(type(obj), resolver, at).type
        if is_named
        else types.TupleType(tuple(held))
    )
    value = own.make(items)
    return Constant(value, own) if types.has_type(value, own) else None


def _holding(obj: Any, held: Any, type: Type) -> Constant:
    """The constant `held`, which remembers `obj` if that is of a class which no graph has."""
    if isinstance(obj, collections.OrderedDict | frozenset | range):
        return _Converted(held, type, original=obj)
    return Constant(held, type)


def stand_for(e: Emitter, value: Value, obj: Any) -> Value:
    """Note that a value stands for an object of another class."""
    sugared = live_objects.InstanceOf(type(obj))
    e.notes.originals[value] = converted_globals.Original(obj, sugared)
    return value


@dataclasses.dataclass(frozen=True, eq=False)
class _Converted(Constant):
    """A constant that is held as another class than it has in Python, as a range is as a list."""

    original: Any = None

    def as_value(self, build: Emitter, at: Span) -> Value:
        return stand_for(build, super().as_value(build, at), self.original)


@dataclasses.dataclass(frozen=True, eq=False)
class _WidenedList(Constant):
    """`[0.5, 1]` is a list of floats, except where an item that was an int would show."""

    numbers: Any = None

    def as_value(self, build: Emitter, at: Span) -> Value:
        key = guesses.KeepsInt(at)
        if key in build.learnt:
            return Constant(self.numbers, types.ListType(types.NUMBER)).as_value(build, at)
        floats = super().as_value(build, at)

        def check() -> None:
            if widening.items_would_show(floats):
                build.learnt.learn(key, True)

        build.defer(check)
        return floats


def _common(held: list[Type], ints_are_floats: bool) -> Type | None:
    """The one type of a container's items, which may be optional. None if they have none."""
    distinct = set(held)
    if ints_are_floats and distinct == {types.INT, types.FLOAT}:
        return types.FLOAT
    return types.union(distinct) if len(distinct - {types.NONE}) <= 1 else None
