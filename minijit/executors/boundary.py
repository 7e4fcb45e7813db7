"""Checks and converts the values that pass between Python and a script.

Going in, containers are copied and arrays are shared. Instances of Python classes are mirrored by
script objects, and what the script sets on them is written back afterwards.
"""

from __future__ import annotations

import enum
import sys
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.diagnostics import ExecutionError, Span, execution_error
from minijit.dtypes import Array
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Device, Future, Instance, TensorKey

_IMMUTABLE = frozenset((int, float, bool, complex, str, type(None)))


class Wrapper:
    """What Python holds for a script object that no Python class stands behind."""

    _instance: Instance

    @staticmethod
    def _around(instance: Instance) -> Any:
        """Set by the API, which knows the classes that users see."""
        raise NotImplementedError


class _MismatchError(Exception):
    def __init__(self, found: str) -> None:
        self.found = found


class Crossing:
    """One call's passage in and out. An object that crosses twice stays one object."""

    def __init__(self) -> None:
        self._inside: dict[int, Any] = {}
        self._outside: dict[int, tuple[Instance, Any]] = {}
        self._stand_ins: list[tuple[Array, Array]] = []

    def to_script(self, value: Any, type: Type, what: str, at: Span | None = None) -> Any:
        """`what` names the value for an error, as in "the argument `x`"."""
        try:
            return self._enter(value, type)
        except _MismatchError as mismatch:
            raise _wrong(what, type, value, mismatch.found, at) from None

    def _enter(self, value: Any, type: Type) -> Any:
        match type:
            case types.TensorType():
                return self._tensor(value)
            case types.Primitive():
                return self._untyped(value) if type is types.ANY else _scalar(value, type)
            case types.UnionType():
                return self._member(value, type)
            case types.ListType() if isinstance(value, list | tuple | range):
                if _are_plain(value, type.element):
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
                if len(value) == len(type.elements):
                    return type.make(map(self._enter, value, type.elements))
                raise _MismatchError(f"a {value.__class__.__name__} of {len(value)}")
            case types.EnumType() if isinstance(value, enum.Enum):
                members = type.python_class.__members__
                if value.__class__.__name__ == type.python and value.name in members:
                    return members[value.name]
            case types.FutureType() if isinstance(value, Future):
                return Future(self._enter(value.result, type.element))
            case types.ClassType():
                return self._instance(value, type)
        raise _MismatchError(_describe(value))

    def _member(self, value: Any, type: types.UnionType) -> Any:
        """The member that the value has comes before one that it can be converted to."""
        own = types.type_of(value) if value.__class__ in _IMMUTABLE else None
        found = _describe(value)
        for member in sorted(
            type.members, key=lambda each: (each is not own, _is_alien(value, each))
        ):
            try:
                return self._enter(value, member)
            except _MismatchError as mismatch:
                found = max(found, mismatch.found, key=len)
        raise _MismatchError(found)

    def _untyped(self, value: Any) -> Any:
        match value:
            case Wrapper():
                return value._instance
            case np.generic():
                return value.item()
            case int() if not isinstance(value, bool | enum.Enum):
                return _scalar(value, types.INT)
            case tuple():
                return getattr(value, "_make", tuple)(map(self._untyped, value))
            case list():
                return [self._untyped(item) for item in value]
            case dict():
                return {key: self._untyped(item) for key, item in value.items()}
        return self._tensor(value) if hasattr(value, "__dlpack__") else value

    def _tensor(self, value: Any) -> Array:
        array = as_array(value)
        if array.dtype.isnative and array.flags.aligned:
            return array
        if id(value) not in self._inside:
            self._inside[id(value)] = stand_in = array.astype(array.dtype.newbyteorder("="))
            stand_in.flags.writeable = array.flags.writeable
            self._stand_ins.append((stand_in, array))
        return self._inside[id(value)]  # type: ignore[no-any-return]

    def _instance(self, value: Any, type: types.ClassType) -> Instance:
        if isinstance(value, Wrapper) and types.is_subtype(value._instance.type, type):
            return value._instance
        if isinstance(value, Instance) and types.is_subtype(value.type, type):  # a default
            return value
        if id(value) in self._inside:
            return self._inside[id(value)]  # type: ignore[no-any-return]
        own = _class_type(value.__class__, type)
        if own is None:
            raise _MismatchError(_describe(value))
        self._inside[id(value)] = instance = Instance(own)
        self._outside[id(instance)] = instance, value
        for name, attribute in own.attributes.items():
            if hasattr(value, name):
                instance.fields[name] = self._enter(getattr(value, name), attribute)
        return instance

    def to_python(self, value: Any, copy_constants: bool = True) -> Any:
        """A result. Containers are new, and a read-only array, such as a constant, is copied."""
        return self._leave(value, copy_constants, {})

    def _leave(self, value: Any, copy_constants: bool, copies: dict[int, Any]) -> Any:
        kind = value.__class__
        if kind in _IMMUTABLE:
            return value
        if kind is np.ndarray:
            return value.copy() if copy_constants and not value.flags.writeable else value
        if id(value) in copies:  # a container that is held twice is still one
            return copies[id(value)]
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
                copy = {k: self._leave(item, copy_constants, copies) for k, item in value.items()}
            case Instance():
                return self._object(value)
            case _:
                return value
        copies[id(value)] = copy
        return copy

    def _object(self, instance: Instance) -> Any:
        if id(instance) not in self._outside:
            python_class = instance.type.python_class
            if python_class is None:
                return Wrapper._around(instance)
            self._outside[id(instance)] = instance, object.__new__(python_class)
            self._write_fields(*self._outside[id(instance)])
        return self._outside[id(instance)][1]

    def _write_fields(self, instance: Instance, target: Any) -> None:
        for name, field in instance.fields.items():
            object.__setattr__(target, name, self.to_python(field, copy_constants=False))

    def write_back(self) -> None:
        """Show the caller what the script did to the objects and odd arrays that it was given."""
        for stand_in, array in self._stand_ins:
            if array.flags.writeable:
                array[...] = stand_in
        for instance, target in list(self._outside.values()):
            self._write_fields(instance, target)


def as_array(value: Any) -> Array:
    """A plain ndarray that shares the value's memory."""
    if value.__class__ is not np.ndarray:
        masked, torch = sys.modules.get("numpy.ma"), sys.modules.get("torch")
        if masked is not None and isinstance(value, masked.MaskedArray):
            raise _MismatchError("a masked array, whose mask would be lost")
        if isinstance(value, np.ndarray | np.generic):
            value = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            is_torch = torch is not None and isinstance(value, torch.Tensor)
            try:
                value = value.detach().resolve_conj().numpy() if is_torch else np.from_dlpack(value)
            except (TypeError, RuntimeError, BufferError, ValueError) as error:
                raise _MismatchError(f"an array that numpy cannot share ({error})") from None
        else:
            raise _MismatchError(_describe(value))
    if value.dtype not in dtypes.BY_DTYPE and value.dtype.newbyteorder("=") not in dtypes.BY_DTYPE:
        raise _MismatchError(f"an array of dtype {value.dtype}")
    return value  # type: ignore[no-any-return]


def _scalar(value: Any, type: types.Primitive) -> Any:
    if hasattr(value, "__dlpack__") and type in types.NUMBERS and as_array(value).ndim == 0:
        value = as_array(value)[()]
    if isinstance(value, np.generic) and not isinstance(value, np.str_):
        value = value.item()
    if isinstance(value, int) and not INT_MIN <= value <= INT_MAX and type is not types.FLOAT:
        raise _MismatchError("an int beyond 64 bits")
    if type is types.NUMBER and isinstance(value, int | float | complex):
        return value
    match type.name, value:
        case ("bool", bool()) | ("NoneType", None) | ("Device", Device()):
            return value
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
    raise _MismatchError(_describe(value))


def _are_plain(items: Any, element: Type) -> bool:
    """Whether a list needs no conversion, told without a Python call for each item."""
    kinds = set(map(type, items))
    if element is types.INT:
        return kinds == {int} and min(items) >= INT_MIN and max(items) <= INT_MAX
    return (element is types.FLOAT and kinds == {float}) or (
        element is types.STR and kinds == {str}
    )


def _is_alien(value: Any, member: Type) -> bool:
    return isinstance(value, tuple) != isinstance(member, types.TupleType)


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
    problem = f"but it holds {found}" if is_inner else f"not {found}"
    error = execution_error(TypeError, f"{what} must be `{type.python}`, {problem}", at)
    if isinstance(type, types.TensorType) and isinstance(value, int | float | str | list):
        error.help = "a parameter without an annotation is a Tensor: annotate it, or pass an array"
    return error
