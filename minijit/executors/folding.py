"""Decides which attributes of a module may be compiled in, and ends that when they may change.

A field is fixed if no method that has ever been called assigns it. A weight is frozen if no such
method writes to it or lets it out, and the user has never held it: a write to an ndarray cannot be
seen, so only of a frozen weight may there be a packed copy, or one with batch norm folded in.

Whatever stands between users and a module reports to `attribute_set` and `weight_exposed`.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.ir import Function, Graph
from minijit.locks import COMPILING
from minijit.passes.contents import contents
from minijit.values import Instance

# By id: the memory that users may write to, as the arrays that own it.
_exposed: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
_foldings: weakref.WeakSet[Folding] = weakref.WeakSet()

_CHANGES_UNTIL_VARIABLE = 4  # compiling again at each change of a counter would never pay
_NOT_FOLDED = object()


class Notes:
    """What the executors remember about a module. A copy of the module starts afresh."""

    def __init__(self) -> None:
        # The methods that have run and may reach it, by (method, id of the receiver).
        self.entries: dict[tuple[Function, int], weakref.ref[Instance]] = {}
        self.changes: dict[str, int] = {}
        self.is_loose = False  # code that is not its own method has been given it

    def __reduce__(self) -> tuple[Any, ...]:
        return Notes, ()


def notes_on(instance: Instance) -> Notes:
    if getattr(instance, "notes", None) is None:
        instance.notes = Notes()
    return instance.notes  # type: ignore[no-any-return]


def attribute_set(instance: Instance, name: str) -> None:
    """Call this after setting a field for the user, who may still hold the arrays in it."""
    with COMPILING:
        notes = notes_on(instance)
        for held in _objects(instance.fields.get(name)):
            notes_on(held).entries.update(notes.entries)
        for folding in list(_foldings):
            folded = folding.fields.get((id(instance), name), _NOT_FOLDED)
            if folded is not _NOT_FOLDED and folded is not instance.fields.get(name):
                notes.changes[name] = notes.changes.get(name, 0) + 1
                folding.end()
        weight_exposed(instance, name)


def weight_exposed(instance: Instance, name: str) -> None:
    """Call this when the user is handed a field, and so may write to the arrays in it."""
    value = instance.fields.get(name)
    if not (isinstance(value, Instance) and value.type.is_module):
        _expose(value)


def method_entered(function: Function, receiver: Instance) -> None:
    """Call this before a method of a module first runs."""
    with COMPILING:
        modules = _objects(receiver)
        key = function, id(receiver)
        if (known := notes_on(receiver).entries.get(key)) is None or known() is not receiver:
            for module in modules:
                notes_on(module).entries[key] = weakref.ref(receiver)
            _end_foldings_of(modules)


def modules_passed(argument: Any) -> None:
    """Call this with an argument that may hold modules: anything may happen to them."""
    for each in _objects(argument):
        if each.type.is_module:
            _loosen(each)


def _loosen(module: Instance) -> None:
    if not notes_on(module).is_loose:
        with COMPILING:
            modules = _objects(module)
            for each in modules:
                notes_on(each).is_loose = True
            _expose(module)
            _end_foldings_of(modules)


def _end_foldings_of(modules: list[Instance]) -> None:
    reached = set(map(id, modules))
    for folding in list(_foldings):
        if any(owner in reached for owner, _ in folding.fields):
            folding.end()


def _objects(value: Any) -> list[Instance]:
    return [each for each in contents(value) if isinstance(each, Instance)]


def _owners(value: Any) -> list[Array]:
    return [_owner(each) for each in contents(value) if isinstance(each, np.ndarray)]


def _owner(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _expose(value: Any) -> None:
    new = {id(owner): owner for owner in _owners(value) if id(owner) not in _exposed}
    if new:
        with COMPILING:
            _exposed.update(new)
            for folding in list(_foldings):
                if not folding.frozen.isdisjoint(new):
                    folding.end()


class Folding:
    """The assumptions that the compiled code of one method makes about its module."""

    def __init__(self, receiver: Instance, on_end: Callable[[], None]) -> None:
        self.fields: dict[tuple[int, str], Any] = {}
        self.frozen: set[int] = set()
        self._receiver, self._on_end = receiver, on_end
        self._varying: set[tuple[int, str]] = set()
        self._written: set[int] = set()
        self._study_methods()
        _foldings.add(self)

    def end(self) -> None:
        _foldings.discard(self)
        self._on_end()

    def apply(self, graph: Graph) -> None:
        """Fold the inlined graph of a method of the receiver."""
        from minijit.passes.attributes import bind_receiver, fold_attributes

        bind_receiver(graph, self._receiver, self._is_fixed)
        fold_attributes(graph, self._is_fixed, self._is_frozen)

    def _is_fixed(self, owner: Instance, name: str) -> bool:
        notes, key = notes_on(owner), (id(owner), name)
        if notes.is_loose or key in self._varying:
            return False
        # A model may be switched between training and evaluation any number of times.
        if notes.changes.get(name, 0) >= _CHANGES_UNTIL_VARIABLE and name != "training":
            return False
        self.fields[key] = owner.fields[name]
        return True

    def _is_frozen(self, array: Array) -> bool:
        owner = id(_owner(array))
        if owner in _exposed or owner in self._written:
            return False
        self.frozen.add(owner)
        return True

    def _study_methods(self) -> None:
        from minijit.passes.attributes import Usage, bind_receiver, fold_attributes
        from minijit.passes.constants import propagate_constants
        from minijit.passes.peepholes import apply_peepholes
        from minijit.passes.pipeline import inlined

        entries = {k: r for m in _objects(self._receiver) for k, r in notes_on(m).entries.items()}
        writers = []
        for (function, _), reference in entries.items():
            if (receiver := reference()) is None:
                continue
            graph = inlined(function, operators=True)
            bind_receiver(graph, receiver, self._is_fixed)
            usage = Usage(graph)
            self._varying.update((id(owner), name) for owner, name in usage.assigned)
            escaping = [owner.fields.get(name) for owner, name in usage.escaping]
            replaced = [owner.fields.get(name) for owner, name in usage.assigned]
            _expose(escaping)
            for module in (*usage.loose, *_objects(escaping), *_objects(replaced)):
                _loosen(module)
            self._vary_containers(usage.escaping)
            if usage.written:
                writers.append((graph, usage.written))
        for _, written in writers:
            self._vary_containers(written)
        for graph, _ in writers:
            # Many writes are made only in training, as to batch norm's statistics.
            fold_attributes(graph, self._is_fixed, lambda _: False)
            propagate_constants(graph)
            apply_peepholes(graph)
            for owner, name in Usage(graph).written:
                self._written.update(map(id, _owners(owner.fields.get(name))))

    def _vary_containers(self, fields: list[tuple[Instance, str]]) -> None:
        """A tensor that is written is still the same tensor, but a list is not the same list."""
        self._varying.update(
            (id(owner), name)
            for owner, name in fields
            if isinstance(owner.fields.get(name), list | tuple)
        )
