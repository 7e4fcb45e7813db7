"""What script values are while a program runs.

Tensors are ndarrays. Numbers, strings, None, lists, tuples, dicts, sets and enum members are
Python's own. The classes here are the rest.
"""

from __future__ import annotations

import collections
import enum
import functools
import re
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from minijit import pickles

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from minijit.dtypes import Array
    from minijit.types import ClassType

INT_MIN, INT_MAX = -(2**63), 2**63 - 1
DEVICE_NAME = re.compile(r"([a-z_]+)(?::([0-9]{1,9}))?")


def wrap_int(number: int) -> int:
    """The 64-bit int that an exact result wraps around to."""
    return number if INT_MIN <= number <= INT_MAX else (number - INT_MIN) % 2**64 + INT_MIN


def items_of(holder: Any) -> Iterable[Any]:
    """What a container or an object holds directly. That includes the keys of a dict."""
    if isinstance(holder, Instance):
        return holder.fields.values()
    return (*holder, *holder.values()) if isinstance(holder, dict) else holder


def contents(value: Any, enters: Callable[[Instance], bool] = lambda _: True) -> Iterator[Any]:
    """Every array, object and list that can be reached from a value, itself included.

    The search goes into the fields of an object only if `enters` holds for it.
    """
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, Instance | dict | list | tuple | set) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Instance | list):
                yield value
            if not isinstance(value, Instance) or enters(value):
                pending += items_of(value)


def owner_of(array: Array) -> Array:
    """The array that owns the memory which this one views."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def arrays_in(value: Any) -> list[Any]:
    """The arrays in a value, apart from those of modules."""
    found = contents(value, lambda each: not each.type.is_module)
    return [each for each in found if isinstance(each, np.ndarray)]


def make_read_only(constant: Any) -> None:
    """Protect the tensors in a constant, which all calls share. Those of objects are state."""
    for each in contents(constant, enters=lambda _: False):
        if isinstance(each, np.ndarray):
            each.flags.writeable = False


@pickles.stored
@dataclass(frozen=True, repr=False)
class Device:
    """A `torch.device`. Any can be named and compared, but tensors are only ever on the CPU."""

    type: str
    index: int | None = None

    @staticmethod
    def parse(text: str) -> Device:
        found = DEVICE_NAME.fullmatch(text)
        if found is None:
            raise RuntimeError(f"{text!r} is not a device")
        return Device(found[1], int(found[2]) if found[2] else None)

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"


CPU = Device("cpu")
if TYPE_CHECKING:
    Result = TypeVar("Result", default=Any)
else:
    Result = typing.TypeVar("Result")


@pickles.stored
@dataclass(frozen=True, eq=False)
class Future(Generic[Result]):
    """What `fork` gives. The call has already run."""

    result: Result

    def wait(self) -> Result:
        return self.result


@pickles.stored
class Instance:
    """An object of a script class, or a module.

    Python's protocols go to the script's special methods, so that kernels can sort, search and
    print objects as they do any other value.
    """

    __slots__ = ("__weakref__", "fields", "notes", "type")

    def __init__(self, type: ClassType, fields: dict[str, Any] | None = None) -> None:
        self.type = type
        self.fields = {} if fields is None else fields
        self.notes: Any = None  # what the tiers remember about a module

    def __getstate__(self) -> Any:
        return None, {"type": self.type, "fields": self.fields, "notes": None}

    def __eq__(self, other: object) -> bool:
        method = self.type.method("__eq__")
        if method is None or not isinstance(other, Instance):
            return self is other
        if _family(self.type) is not _family(other.type):
            return False
        if _derives(other.type, self.type):  # Python asks the subclass first
            return bool(other.type.method("__eq__").run(other, self))
        return bool(method.run(self, other))

    def __hash__(self) -> int:
        method = self.type.method("__hash__")
        return id(self) if method is None else int(method.run(self))

    def __lt__(self, other: Instance) -> bool:
        return self._ordered("__lt__", other)

    def __gt__(self, other: Instance) -> bool:
        return self._ordered("__gt__", other)

    def _ordered(self, name: str, other: Instance) -> bool:
        method = self.type.method(name)
        return NotImplemented if method is None else bool(method.run(self, other))

    def __str__(self) -> str:
        method = self.type.method("__str__")
        return repr(self) if method is None else str(method.run(self))

    def __format__(self, spec: str) -> str:
        method = self.type.method("__format__")
        return super().__format__(spec) if method is None else str(method.run(self, spec))

    def __repr__(self) -> str:
        method = self.type.method("__repr__")
        return f"<{self.type.python} object>" if method is None else str(method.run(self))


def _derives(type: ClassType, base: ClassType) -> bool:
    return type.base is not None and (type.base is base or _derives(type.base, base))


def _family(type: ClassType) -> ClassType:
    return type if type.base is None else _family(type.base)


@functools.cache
def named_tuple_class(name: str, fields: tuple[str, ...]) -> Any:
    """A class for named tuples that no Python class declares. Its values pickle."""
    base = collections.namedtuple("Tuple", fields, rename=True)  # type: ignore[misc]

    def reduce(self: tuple[Any, ...]) -> tuple[Any, ...]:
        return _named_tuple, (name, fields, tuple(self))

    return pickles.stored(type(name, (base,), {"__slots__": (), "__reduce__": reduce}))


def _named_tuple(name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> Any:
    return named_tuple_class(name, fields)._make(items)


def enum_class(name: str, members: Mapping[str, Any]) -> type[enum.Enum]:
    """A class for an enum that no Python class declares. Its members pickle."""
    # The cache alone would take `1` and `1.0` for the same value.
    return _enum_class(name, tuple(members.items()), tuple(map(type, members.values())))


@functools.cache
def _enum_class(name: str, members: tuple[tuple[str, Any], ...], _: object) -> type[enum.Enum]:
    @pickles.stored
    class Pickling(enum.Enum):
        def __reduce__(self) -> tuple[Any, ...]:
            return _enum_member, (name, dict(members), self.name)

    return Pickling(name, members)  # type: ignore[return-value, call-arg]


def _enum_member(name: str, members: Mapping[str, Any], member: str) -> enum.Enum:
    return enum_class(name, members)[member]


@pickles.stored
@dataclass(frozen=True, eq=False)
class TensorKey:
    """A tensor as a dict holds it for a key. It is equal only to the same tensor."""

    tensor: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorKey) and self.tensor is other.tensor

    def __hash__(self) -> int:
        return id(self.tensor)
