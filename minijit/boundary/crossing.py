"""Checks and converts the values that pass between Python and a script.

Going in, containers are copied and arrays are shared. Instances of Python classes are mirrored by
script objects, and what the script changes in them is written back afterwards. A value whose class
could behave otherwise than the script assumes is refused.
"""

from __future__ import annotations

import enum
import functools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np

from minijit import dtypes, types
from minijit.boundary.arrays import Arrays, WrongTypeError, is_array, is_plain_tensor
from minijit.boundary.mirrors import Mirrors, refill
from minijit.boundary.plain_arguments import are_plain
from minijit.builtin_types import difference_from_builtin, with_own_members
from minijit.diagnostics import ExecutionError, Span, execution_error
from minijit.dtypes import Array
from minijit.instances import misfit
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Device, Future, Instance, TensorKey

_IMMUTABLE = frozenset((int, float, bool, complex, str, type(None)))
_PLAIN = frozenset((np.ndarray, list, tuple, dict, set))
_WRAPPERS: dict[str, Callable[..., Wrapper]] = {}


class Wrapper:
    """The base of what Python holds for a script object that no Python class stands behind.

    A subclass that says `wraps="objects"` or `wraps="modules"` is the one that results come in.
    """

    _instance: Instance

    def __init_subclass__(cls, wraps: Literal["objects", "modules"] | None = None) -> None:
        if wraps is not None:
            _WRAPPERS[wraps] = cls


class Crossing:
    """One call's passage in and out. An object that crosses twice stays one object.

    With `borrows`, PyTorch's tensors are only lent to the script, and `give_back` must be called.
    """

    def __init__(self, borrows: bool = False) -> None:
        self._borrows = borrows
        self._arrays: Arrays | None = None  # made late, as a result alone needs none
        self._mirrors = Mirrors()
        self._inside: dict[Any, Any] = {}  # the mirrors, by the id of what they mirror
        self._outside: dict[int, tuple[Instance, Any]] = {}
        # By the id of a copy that Python was given: that copy, and the script's original.
        self._homes: dict[int, tuple[Any, Any]] = {}
        self._is_reading_back = False
        self._objects_entered = 0  # how many objects the value at hand is inside
        self._may_be_written: Callable[[], bool] | None = None

    @property
    def arrays(self) -> Arrays:
        self._arrays = self._arrays or Arrays(self._borrows)
        return self._arrays

    def to_script(
        self,
        value: Any,
        type: Type,
        what: str,
        at: Span | None = None,
        may_be_written: Callable[[], bool] | None = None,
    ) -> Any:
        """Check a Python value against a type, and convert it to a script value.

        `what` names the value for an error, as in "the argument `x`".
        `may_be_written` is given for an argument of a compiled function, and tells of its tensors.
        """
        self._may_be_written = may_be_written
        try:
            if type is types.TENSOR and is_plain_tensor(value):  # the usual case, made quick
                return self.arrays.enter(value, may_be_written)
            return self._enter(value, type)
        except WrongTypeError as mismatch:
            raise _wrong(what, type, value, mismatch.found, at) from None

    def read_back(self, given: Any, type: Type, what: str) -> None:
        """Show the script what Python did to a value that `to_python` gave it."""
        self._is_reading_back = True
        try:
            self.to_script(given, type, what)
        finally:
            self._is_reading_back = False

    def _enter(self, value: Any, type: Type) -> Any:
        if value.__class__ in _IMMUTABLE or isinstance(type, types.UnionType):
            return self._convert(value, type)
        if value.__class__ not in _PLAIN:
            _refuse_own_behaviour(value, type)
        if self._is_reading_back and id(value) in self._homes:
            own = self._homes[id(value)][1]
            if isinstance(own, Instance):
                return self._instance(value, own.type)
            refill(own, self._convert(value, type))
            return own
        if not self._objects_entered or isinstance(type, types.ClassType):
            return self._convert(value, type)
        key = id(value), type
        if key not in self._inside:
            inner = self._convert(value, type)
            if not isinstance(inner, np.ndarray | list | tuple | dict | set):
                return inner
            self._inside[key] = inner
            self._mirrors.add(inner, value)
        return self._inside[key]

    def _convert(self, value: Any, type: Type) -> Any:
        match type:
            case types.TensorType():
                return self._tensor(value)
            case types.Primitive():
                return self._untyped(value) if type is types.ANY else _scalar(value, type)
            case types.UnionType():
                return self._member(value, type)
            case types.ListType() if isinstance(value, list | tuple | range):
                if are_plain(value, type.element):
                    return list(value)
                return [self._enter(item, type.element) for item in value]
            case types.SequenceType() if isinstance(value, list | tuple | range):
                return tuple(self._enter(item, type.element) for item in value)
            case types.SetType() if isinstance(value, set | frozenset):
                return {self._enter(item, type.element) for item in value}
            case types.DictType() if isinstance(value, dict):
                key, item = type.parts
                held = TensorKey if isinstance(key, types.TensorType) else lambda each: each
                return {held(self._enter(k, key)): self._enter(v, item) for k, v in value.items()}
            case types.TupleType() if isinstance(value, tuple | list):
                if type.declared_class not in (None, value.__class__):
                    own, wanted = map(with_own_members, (value.__class__, type.declared_class))
                    if own and wanted and own is not wanted:
                        raise WrongTypeError(f"a `{own.__name__}`, whose methods are its own")
                if len(value) == len(type.elements):
                    return type.make(map(self._enter, value, type.elements))
                raise WrongTypeError(f"a {value.__class__.__name__} of {len(value)}")
            case types.EnumType() if isinstance(value, enum.Enum):
                members = type.python_class.__members__
                if value.__class__.__name__ == type.python and value.name in members:
                    return members[value.name]
            case types.FutureType() if isinstance(value, Future):
                return Future(self._enter(value.result, type.element))
            case types.ClassType():
                return self._instance(value, type)
        raise WrongTypeError(_describe(value))

    def _member(self, value: Any, type: types.UnionType) -> Any:
        """Convert to a union, trying first the members that need the least conversion."""
        found = _describe(value)
        for member in sorted(type.members, key=lambda each: _distance(value, each)):
            try:
                return self._enter(value, member)
            except WrongTypeError as mismatch:
                found = max(found, mismatch.found, key=len)
        raise WrongTypeError(found)

    def _untyped(self, value: Any) -> Any:
        enter = functools.partial(self._enter, type=types.ANY)
        match value:
            case Wrapper():
                return value._instance
            case np.generic():
                return value.item()
            case int() if not isinstance(value, bool | enum.Enum):
                return _scalar(value, types.INT)
            case tuple():
                return getattr(value, "_make", tuple)(map(enter, value))
            case list():
                return list(map(enter, value))
            case set():
                return set(map(enter, value))
            case dict():
                return {enter(key): enter(item) for key, item in value.items()}
        return self._tensor(value) if is_array(value) else value

    def _tensor(self, value: Any) -> Array:
        if not is_array(value) and not isinstance(value, np.generic):
            raise WrongTypeError(_describe(value))
        return self.arrays.enter(value, self._may_be_written)

    def _instance(self, value: Any, type: types.ClassType) -> Instance:
        if isinstance(value, Wrapper) and types.is_subtype(value._instance.type, type):
            return value._instance
        if isinstance(value, Instance) and types.is_subtype(value.type, type):  # a default
            return value
        own = _class_type(value.__class__, type)
        if own is None:
            raise WrongTypeError(_describe(value))
        if id(value) in self._inside:
            return self._inside[id(value)]  # type: ignore[no-any-return]
        if problem := misfit(value, own):
            raise WrongTypeError(f"this `{own.python}`, as {problem}")
        instance = self._homes[id(value)][1] if id(value) in self._homes else Instance(own)
        self._inside[id(value)], self._outside[id(instance)] = instance, (instance, value)
        self._objects_entered += 1
        try:
            for name, attribute in own.attributes.items():
                if hasattr(value, name):
                    instance.fields[name] = self._enter(getattr(value, name), attribute)
        except WrongTypeError:
            del self._inside[id(value)]  # another member of a union may still take it
            raise
        finally:
            self._objects_entered -= 1
        self._mirrors.add(instance, value)
        return instance

    def to_python(self, value: Any, copy_constants: bool = True) -> Any:
        """Convert a script value for Python. Containers and read-only arrays are copied."""
        return self._leave(value, copy_constants, {})

    def _leave(self, value: Any, copy_constants: bool, copies: dict[int, Any]) -> Any:
        kind = value.__class__
        if kind in _IMMUTABLE:
            return value
        if id(value) in copies:  # a container that is held twice is still one
            return copies[id(value)]
        if kind is np.ndarray:
            is_copied = copy_constants and not value.flags.writeable
            return self._present(value.copy() if is_copied else value)
        copy: Any
        match value:
            case list() if all(item.__class__ in _IMMUTABLE for item in value):
                copy = list(value)
            case list() | tuple() | set():
                items = [self._leave(item, copy_constants, copies) for item in value]
                copy = getattr(kind, "_make", kind)(items)
            case dict() if isinstance(next(iter(value), None), TensorKey):
                raise execution_error(
                    TypeError, "a dict whose keys are tensors cannot go to Python"
                )
            case dict():
                leave = functools.partial(self._leave, copy_constants=copy_constants, copies=copies)
                copy = {leave(key): leave(item) for key, item in value.items()}
            case Instance():
                return self._object(value, copies)
            case _:
                return self._present(value)
        copies[id(value)] = copy
        if not isinstance(value, tuple):
            self._homes[id(copy)] = copy, value
        return copy

    def _present(self, value: Any) -> Any:
        """What Python gets for an array, a device, a future or a wrapper. Subclasses convert."""
        return value

    def _object(self, instance: Instance, copies: dict[int, Any]) -> Any:
        if id(instance) not in self._outside:
            python_class = instance.type.python_class
            if python_class is None:
                wrapper = _WRAPPERS["modules" if instance.type.is_module else "objects"]
                return self._present(wrapper(instance))
            made: Any = object.__new__(python_class)
            self._outside[id(instance)], self._homes[id(made)] = (instance, made), (made, instance)
            for name, field in instance.fields.items():
                object.__setattr__(made, name, self._leave(field, False, copies))
        return self._outside[id(instance)][1]

    def write_back(self) -> None:
        """Show the caller what the script did to the objects and arrays that it was given."""
        if self._inside:
            self._mirrors.write_back(lambda value, known: self._leave(value, False, known))
        if self._arrays:
            self._arrays.write_back()

    def give_back(self) -> None:
        """End the loan of PyTorch's tensors. Drop the script's arguments first."""
        if self._inside or self._outside or self._homes:
            self._inside, self._outside, self._homes, self._mirrors = {}, {}, {}, Mirrors()
        if self._arrays:
            self._arrays.give_back()


# Makes the crossing for a call from the running script to Python, such as to an `ignore`d function.
CALLBACK_CROSSING: ContextVar[Callable[[], Crossing]] = ContextVar("crossing", default=Crossing)


def _refuse_own_behaviour(value: Any, declared: Type) -> None:
    cls = type(value)
    if cls.__module__.startswith("minijit.") or cls is getattr(declared, "declared_class", None):
        return
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(value, masked.MaskedArray):
        raise WrongTypeError("a masked array, whose mask would be lost")
    if difference := difference_from_builtin(value):
        raise WrongTypeError(f"one that may behave otherwise: {difference}")


def _scalar(value: Any, type: types.Primitive) -> Any:
    if is_array(value) and (type in types.NUMBERS or type is types.BOOL):
        array = Arrays(borrows=True).enter(value, lambda: False)
        value = array.item() if array.size == 1 else value
    if isinstance(value, np.generic) and not isinstance(value, np.str_):
        value = value.item()
    if isinstance(value, int) and not INT_MIN <= value <= INT_MAX and type is not types.FLOAT:
        raise WrongTypeError("an int beyond 64 bits")
    if type is types.NUMBER and isinstance(value, int | float | complex):
        return value
    match type.name, value:
        case ("bool", bool()) | ("NoneType", None) | ("Device", Device()):
            return value
        case "bool", int() if value in (0, 1):  # any other would not count as it does in Python
            return bool(value)
        case "int", int():
            return int(value)
        case "float", int() | float() if abs(value) < 2**1024 or isinstance(value, float):
            return float(value)
        case "complex", int() | float() | complex():
            return complex(value)
        case "str", str():
            return str.__str__(value)
        case "Device", _ if isinstance(value, str) or dtypes.is_pytorch(value, "device"):
            return Device.parse(str(value))
        case "int", _ if (code := dtypes.code_of(value)) is not None:
            return code
        case "Generator", np.random.Generator():
            return value
    raise WrongTypeError(_describe(value))


def _distance(value: Any, member: Type) -> int:
    """How much must be converted for a value to be of a type, going by its first items."""
    if isinstance(member, types.UnionType):
        return min(_distance(value, each) for each in member.members)
    if value.__class__ in _IMMUTABLE or isinstance(value, np.generic):
        own = types.type_of(value.item() if isinstance(value, np.generic) else value)
        return 0 if member is own else 2 if member in (types.BOOL, types.TENSOR) else 1
    if is_array(value):
        return 0 if isinstance(member, types.TensorType) else 1
    if not isinstance(value, list | tuple | dict | set):
        return 0
    items = value.values() if isinstance(value, dict) else value
    parts = member.parts[1:] if isinstance(member, types.DictType) else member.parts
    is_alien = isinstance(value, tuple) != isinstance(member, types.TupleType)
    return int(is_alien) + sum(map(_distance, items, parts))


def _class_type(python_class: type, type: types.ClassType) -> types.ClassType | None:
    if type.python_class is python_class:
        return type
    if type.declare_subclass and type.python_class and issubclass(python_class, type.python_class):
        type.declare_subclass(python_class)
    return next(filter(None, (_class_type(python_class, each) for each in type.subclasses)), None)


def _describe(value: Any) -> str:
    return "None" if value is None else f"`{value.__class__.__name__}`"


def _wrong(what: str, type: Type, value: Any, found: str, at: Span | None) -> ExecutionError:
    is_inner = found != _describe(value) and isinstance(value, list | tuple | dict | set)
    is_inner = is_inner and not difference_from_builtin(value)
    problem = f"but it holds {found}" if is_inner else f"not {found}"
    error = execution_error(TypeError, f"{what} must be `{type.python}`, {problem}", at)
    if isinstance(type, types.TensorType) and isinstance(value, int | float | str | list):
        error.help = "a parameter without an annotation is a Tensor: annotate it, or pass an array"
    return error
