"""Copies a tree of script objects so that what was shared in it is shared in the copy."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit import pickles
from minijit.archive.storages import View, views_of
from minijit.types.portable import portable_item
from minijit.values import Instance, contents

Convert = Callable[[Any], Any]


def deep_copy(instance: Instance) -> Instance:
    """Copy the objects, containers and storages. Types, and so compiled methods, are shared."""
    views = _moved_views(instance, np.ndarray.copy)
    twin: Instance = _copy({}, lambda t: views[id(t)].tensor(), lambda other: other, instance)
    return twin


def for_pickle(held: Any) -> Any:
    """A value that unpickles as a deep copy. numpy would pickle each view as a separate array."""
    # A private copy of each storage: pickle may pass buffers out of band, or map files, and code
    # with frozen weights would not see a write through such shared memory.
    views = _moved_views(held, lambda storage: _PickledCall(np.array, storage.copy()))
    return _copy({}, lambda t: _PickledCall(View.tensor, views[id(t)]), portable_item, held)


@pickles.stored
class _PickledCall:
    """Unpickles as the result of a call."""

    def __init__(self, function: Convert, argument: Any) -> None:
        self.call = function, (argument,)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.call


def _moved_views(root: Any, move: Convert) -> dict[int, View]:
    """The view of each tensor in a value, by its id, with `move` applied once to each storage."""
    views = views_of(each for each in contents(root) if isinstance(each, np.ndarray))
    storages = {id(view.storage): view.storage for view in views.values()}
    moved = {key: move(storage) for key, storage in storages.items()}
    return {key: view._replace(storage=moved[id(view.storage)]) for key, view in views.items()}


def _copy(copies: dict[int, Any], on_tensor: Convert, on_other: Convert, value: Any) -> Any:
    """Copy a value, converting each tensor once. `copies` has the copies so far, by id.

    This is no closure, since a recursive one is a reference cycle and would keep weights alive.
    """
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
