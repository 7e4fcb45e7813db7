"""Checks what a pickle holds against the declared types, and against the limit on nesting.

Compiled code trusts its types, so nothing reaches it unchecked. A pickle does not say which tuples
are named tuples, so the check also gives them their classes back.
"""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from minijit import limits, types
from minijit.archive.records.container import damaged
from minijit.diagnostics import ArchiveError, ExecutionError
from minijit.types import Type
from minijit.values import INT_MAX, INT_MIN, Device, Instance, items_of

_LEAVES = (bool, float, complex, str, type(None), np.ndarray, Device, Instance, enum.Enum)


def objects_in(root: Any) -> list[Instance]:
    """Every object in a value, itself included. A cycle or too deep a nesting is an error."""
    found: dict[int, Instance] = {}
    level = {id(root): root}
    for _ in range(limits.ARCHIVE_DEPTH):
        found |= {key: each for key, each in level.items() if isinstance(each, Instance)}
        inner = (item for each in level.values() for item in items_of(each))
        level = {id(v): v for v in inner if isinstance(v, Instance | list | tuple | dict)}
        if not level:
            return list(found.values())
    nested = f"are nested more than {limits.ARCHIVE_DEPTH} deep"
    raise ArchiveError(f"objects and containers hold themselves, or {nested}")


class _WrongTypeError(Exception):
    pass


class TypeChecker:
    def __init__(self) -> None:
        # Each container is checked once, so that two attributes can still hold the same list.
        self._checked: dict[tuple[int, Type], tuple[Any, Any]] = {}

    def restore(self, instance: Instance, state: Any) -> None:
        """Give an object the state that was pickled for it."""
        type = instance.type
        if set_state := type.method("__setstate__"):
            arguments = set_state.schema.arguments
            if len(arguments) != 2:
                raise damaged(f"`{type.python}.__setstate__` does not take one argument")
            state = self.check(state, arguments[1].type, f"the state of a `{type.python}`")
            try:
                with np.errstate(all="ignore"):
                    set_state.run(instance, state)
            except ExecutionError as error:
                raise ArchiveError(f"`{type.python}.__setstate__` failed: {error}") from None
            state = instance.fields
        elif not isinstance(state, dict):
            raise damaged(f"a `{type.python}` has no attributes")
        instance.fields = {
            name: self.check(state.get(name), attribute, f"`{type.python}.{name}`")
            for name, attribute in type.attributes.items()
        }

    def check(self, value: Any, type: Type, what: str) -> Any:
        """The value as one of a type. `what` names it in the error if it is not."""
        try:
            return self._check(value, type)
        except _WrongTypeError:
            problem = "is missing" if value is None else f"is not of type `{type.python}`"
            raise damaged(f"{what} {problem}") from None

    def _check(self, value: Any, type: Type) -> Any:
        if isinstance(value, list | dict | tuple):
            if (id(value), type) not in self._checked:
                self._checked[id(value), type] = value, self._container(value, type)
            return self._checked[id(value), type][1]
        is_int = value.__class__ is int and INT_MIN <= value <= INT_MAX
        if (is_int or isinstance(value, _LEAVES)) and types.has_type(value, type):
            return value
        raise _WrongTypeError

    def _container(self, value: Any, type: Type) -> Any:
        for member in types.members(type):
            try:
                return self._items(value, member)
            except _WrongTypeError:
                continue
        raise _WrongTypeError

    def _items(self, value: Any, type: Type) -> Any:
        check, is_any = self._check, type is types.ANY
        if isinstance(value, list) and (is_any or isinstance(type, types.ListType)):
            (element,) = type.parts or (type,)
            return [check(item, element) for item in value]
        if isinstance(value, dict) and (is_any or isinstance(type, types.DictType)):
            key, element = type.parts or (type, type)
            return {check(name, key): check(item, element) for name, item in value.items()}
        if isinstance(value, tuple) and is_any:
            return tuple(check(item, type) for item in value)
        match value, type:
            case tuple(), types.TupleType(elements) as tuple_type if len(value) == len(elements):
                return tuple_type.make([check(*pair) for pair in zip(value, elements)])
        raise _WrongTypeError
