"""The quick way into a script, for arguments that are already script values.

Most calls pass plain arrays and numbers. Anything else, and every mistake, is left to `crossing`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minijit import dtypes, types
from minijit.schemas import Argument
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN

_NOT_PLAIN = object()
_CLASSES = {types.FLOAT: float, types.BOOL: bool, types.STR: str, types.NONE: type(None)}

Convert = Callable[[Any], Any]


class PlainBinder:
    def __init__(self, parameters: Sequence[Argument]) -> None:
        self._converters = [_converter(each.type) for each in parameters]
        self._defaults = [each.default if each.has_default else _NOT_PLAIN for each in parameters]
        self._places = {p.name: n for n, p in enumerate(parameters) if not p.positional_only}
        self._positional = sum(not each.keyword_only for each in parameters)
        self._collects = any(each.collects for each in parameters)

    def arrange(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any] | None:
        """What each parameter is given. One that is missing gets a value of no script type."""
        count = len(args)
        if count > self._positional or self._collects:
            return None
        arranged = [*args, *self._defaults[count:]]
        for name, value in kwargs.items():
            place = self._places.get(name, -1)
            if place < count:
                return None
            arranged[place] = value
        return arranged

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any] | None:
        """A value for each parameter, or None if that takes more than copying lists."""
        arranged = self.arrange(args, kwargs)
        if arranged is None:
            return None
        bound = []
        for convert, value in zip(self._converters, arranged):
            value = convert(value)
            if value is _NOT_PLAIN:
                return None
            bound.append(value)
        return bound


def _refuse(value: Any) -> Any:
    return _NOT_PLAIN


def _tensor(value: Any) -> Any:
    is_plain = type(value) is np.ndarray and value.dtype in dtypes.BY_DTYPE and value.flags.aligned
    return value if is_plain else _NOT_PLAIN


def _int(value: Any) -> Any:
    return value if type(value) is int and INT_MIN <= value <= INT_MAX else _NOT_PLAIN


def _converter(declared: Type) -> Convert:
    if isinstance(declared, types.TensorType):
        return _tensor
    if declared is types.INT:
        return _int
    if isinstance(declared, types.Primitive) and declared in _CLASSES:
        kind = _CLASSES[declared]
        return lambda value: value if type(value) is kind else _NOT_PLAIN
    if isinstance(declared, types.UnionType) and types.NONE in declared.members:
        inner = _converter(types.without_none(declared))
        return lambda value: None if value is None else inner(value)
    if isinstance(declared, types.ListType):
        return _list(declared.element)
    if isinstance(declared, types.TupleType) and declared.fields is None:
        return _tuple(list(map(_converter, declared.elements)))
    return _refuse


def are_plain(items: Any, element: Type) -> bool:
    """Whether a list of scalars needs no conversion, told without a Python call for each item."""
    if element is types.INT:
        return set(map(type, items)) == {int} and min(items) >= INT_MIN and max(items) <= INT_MAX
    kind = _CLASSES.get(element) if isinstance(element, types.Primitive) else None
    return kind is not None and set(map(type, items)) == {kind}


def _list(element: Type) -> Convert:
    convert = _converter(element)

    def copy(value: Any) -> Any:
        if type(value) is not list:
            return _NOT_PLAIN
        if are_plain(value, element):
            return value.copy()
        items = list(map(convert, value))
        return _NOT_PLAIN if any(item is _NOT_PLAIN for item in items) else items

    return copy


def _tuple(converters: list[Convert]) -> Convert:
    def copy(value: Any) -> Any:
        if type(value) is not tuple or len(value) != len(converters):
            return _NOT_PLAIN
        items = tuple([convert(item) for convert, item in zip(converters, value)])
        return _NOT_PLAIN if any(item is _NOT_PLAIN for item in items) else items

    return copy
