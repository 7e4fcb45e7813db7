"""Checks what a pickle holds against the types that the archive's code declares.

Compiled code trusts its types, so nothing reaches it unchecked. A pickle also forgets which
tuples have names, and here they get them back.
"""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from minijit import types
from minijit.archive.records.container import damaged
from minijit.diagnostics import ArchiveError, ExecutionError
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Device, Instance

_LEAVES = (bool, float, complex, str, type(None), np.ndarray, Device, Instance, enum.Enum)


class _MisfitError(Exception):
    pass


class Fitter:
    def __init__(self) -> None:
        # Each container is fitted once, so that two attributes can still hold the same list.
        self._fitted: dict[tuple[int, Type], tuple[Any, Any]] = {}

    def restore(self, instance: Instance, state: Any) -> None:
        """Give an object the state that was pickled for it."""
        type = instance.type
        if set_state := type.method("__setstate__"):
            arguments = set_state.schema.arguments
            if len(arguments) != 2:
                raise damaged(f"`{type.python}.__setstate__` does not take one argument")
            state = self.fit(state, arguments[1].type, f"the state of a `{type.python}`")
            try:
                with np.errstate(all="ignore"):
                    set_state.run(instance, state)
            except ExecutionError as error:
                raise ArchiveError(f"`{type.python}.__setstate__` failed: {error}") from None
            state = instance.fields
        elif not isinstance(state, dict):
            raise damaged(f"a `{type.python}` has no attributes")
        instance.fields = {
            name: self.fit(state.get(name), attribute, f"`{type.python}.{name}`")
            for name, attribute in type.attributes.items()
        }

    def fit(self, value: Any, type: Type, what: str) -> Any:
        try:
            return self._fit(value, type)
        except _MisfitError:
            problem = "is missing" if value is None else f"is not of type `{type.python}`"
            raise damaged(f"{what} {problem}") from None

    def _fit(self, value: Any, type: Type) -> Any:
        if isinstance(value, list | dict | tuple):
            if (id(value), type) not in self._fitted:
                self._fitted[id(value), type] = value, self._container(value, type)
            return self._fitted[id(value), type][1]
        is_int = value.__class__ is int and INT_MIN <= value <= INT_MAX
        if (is_int or isinstance(value, _LEAVES)) and types.has_type(value, type):
            return value
        raise _MisfitError

    def _container(self, value: Any, type: Type) -> Any:
        for member in types.members(type):
            try:
                return self._items(value, member)
            except _MisfitError:
                continue
        raise _MisfitError

    def _items(self, value: Any, type: Type) -> Any:
        fit, is_any = self._fit, type is types.ANY
        if isinstance(value, list) and (is_any or isinstance(type, types.ListType)):
            (element,) = type.parts or (type,)
            return [fit(item, element) for item in value]
        if isinstance(value, dict) and (is_any or isinstance(type, types.DictType)):
            key, element = type.parts or (type, type)
            return {fit(name, key): fit(item, element) for name, item in value.items()}
        if isinstance(value, tuple) and is_any:
            return tuple(fit(item, type) for item in value)
        match value, type:
            case tuple(), types.TupleType(elements) as tuple_type if len(value) == len(elements):
                return tuple_type.make([fit(*pair) for pair in zip(value, elements)])
        raise _MisfitError
