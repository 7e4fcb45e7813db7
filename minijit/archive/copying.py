"""Copies a tree of script objects so that what was shared in it is shared in the copy."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from minijit import pickles
from minijit.archive.storages import View, views_of
from minijit.dtypes import Array
from minijit.types.portable import portable_item
from minijit.values import Instance

Convert = Callable[[Any], Any]
Held = TypeVar("Held", Instance, tuple[Any, ...])


def deep_copy(instance: Instance) -> Instance:
    """New objects, containers and storages. Types, and so compiled methods, stay the same."""
    views = _views_in(instance)
    storages = {id(view.storage): view.storage for view in views.values()}
    copies = {identity: storage.copy() for identity, storage in storages.items()}

    def copy_tensor(tensor: Array) -> Array:
        view = views[id(tensor)]
        return view._replace(storage=copies[id(view.storage)]).tensor()

    return _copied(instance, copy_tensor)


def for_pickle(instance: Held) -> Held:
    """What unpickles as a deep copy. numpy by itself would pickle each view as a separate array."""
    views = _views_in(instance)
    storages = {id(view.storage): _PickledStorage(view.storage) for view in views.values()}

    def pickled(tensor: Array) -> _PickledView:
        view = views[id(tensor)]
        return _PickledView(view._replace(storage=storages[id(view.storage)]))  # type: ignore[arg-type]

    return _copied(instance, pickled, portable_item)


@pickles.stored
class _PickledView:
    def __init__(self, view: View) -> None:
        self.view = view

    def __reduce__(self) -> tuple[Any, ...]:
        return View.tensor, (self.view,)


class _PickledStorage:
    """Pickle may hand buffers out of band, or map files. Neither module shares their memory, since
    a write through it could not be seen by code that has the weights compiled in."""

    def __init__(self, storage: Array) -> None:
        self.storage = storage

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self.storage.copy(),)


def _views_in(instance: Any) -> dict[int, View]:
    tensors: list[Array] = []
    _copied(instance, tensors.append)
    return views_of(tensors)


def _copied(root: Held, on_tensor: Convert, on_other: Convert = lambda each: each) -> Held:
    """A copy of the objects and containers, with each tensor converted once."""
    twin: Held = _copy({}, on_tensor, on_other, root)
    return twin


def _copy(copies: dict[int, Any], on_tensor: Convert, on_other: Convert, value: Any) -> Any:
    """Not a closure: one that calls itself is a cycle, and would keep the weights in memory."""
    if id(value) in copies:
        return copies[id(value)]
    copy = functools.partial(_copy, copies, on_tensor, on_other)
    match value:
        case np.ndarray():
            copies[id(value)] = on_tensor(value)
        case Instance():
            copies[id(value)] = twin = Instance(value.type)
            twin.fields.update(copy(value.fields))
        case dict():
            copies[id(value)] = {copy(key): copy(item) for key, item in value.items()}
        case list() | set() | tuple():
            made = getattr(value, "_make", type(value))(map(copy, value))
            copies[id(value)] = on_other(made)
        case _:
            return on_other(value)
    return copies[id(value)]
