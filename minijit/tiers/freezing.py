"""Decides which attributes of a module may be compiled in, and ends that when they may change.

A field is fixed if no method that has ever been called assigns it. A weight is frozen if no such
method writes to it or lets it out, and the user has never held it: a write to an ndarray cannot be
seen, so only of a frozen weight may there be a packed copy, or a constant computed from it.

A method counts if it can reach the module or the memory of any of its weights, and so does a
function that has the module as a global. Whatever stands between users and a module reports to
`attribute_set` and `weight_exposed`.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, MutableSet
from typing import Any

import numpy as np

from minijit.dtypes import Array
from minijit.ir import Function, Graph
from minijit.locks import COMPILING
from minijit.passes.contents import contents
from minijit.tiers.releasing import release_with
from minijit.values import Instance

# By id: the memory that users may write to, as the arrays that own it.
_exposed: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
_maybe_frozen: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
# By id: the modules on which code has run, or may run unseen.
_entered: weakref.WeakValueDictionary[int, Instance] = weakref.WeakValueDictionary()
_foldings: weakref.WeakSet[Folding] = weakref.WeakSet()

_CHANGES_UNTIL_VARIABLE = 4  # compiling again at each change of a counter would never pay
_NOT_FOLDED = object()


class Notes:
    """What the executors remember about a module. A copy of the module starts afresh."""

    def __init__(self) -> None:
        self.methods: set[Function] = set()  # those that have run on it
        self.users: weakref.WeakSet[Function] = weakref.WeakSet()  # they have it as a global
        self.changes: Counter[str] = Counter()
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
        _end_foldings_of(_objects(instance.fields.get(name)))  # their new owner can reach them
        for folding in list(_foldings):
            folded = folding.fields.get((id(instance), name), _NOT_FOLDED)
            if folded is not _NOT_FOLDED and folded is not instance.fields.get(name):
                notes.changes[name] += 1
                folding.end()
        weight_exposed(instance, name)


def container_changed(container: Any) -> None:
    """Call this after changing, for the user, a list, dict or set that a field holds."""

    def holds_it(value: Any) -> bool:
        return value is container or (isinstance(value, list | tuple) and any(map(holds_it, value)))

    with COMPILING:
        for folding in list(_foldings):
            for key in [key for key, value in folding.fields.items() if holds_it(value)]:
                notes_on(folding.owners[key[0]]).changes[key[1]] += 1
                folding.end()
        modules_passed(container)
        _expose(container)


def weight_exposed(instance: Instance, name: str) -> None:
    """Call this when the user is handed a field, and so may write to the arrays in it."""
    value = instance.fields.get(name)
    if not (isinstance(value, Instance) and value.type.is_module):
        _expose(value)


def handed_out(value: Any) -> None:
    """Call this with what Python gets from code that has not been studied."""
    _expose([each for each in contents(value, modules=False) if isinstance(each, np.ndarray)])


def method_entered(function: Function, receiver: Instance) -> None:
    """Call this before a method of a module first runs."""
    with COMPILING:
        _note_entry(function, receiver, notes_on(receiver).methods)


def globals_used(function: Function, graph: Graph) -> None:
    """Call this before a graph of the function first runs, for the modules among its constants."""
    for node in graph.walk():
        held = node.output.constant if node.kind == "prim::Constant" else None
        if isinstance(held, Instance) and held.type.is_module:
            with COMPILING:
                _note_entry(function, held, notes_on(held).users)
        elif isinstance(held, Instance | list | tuple | dict):
            modules_passed(held)


def _note_entry(function: Function, module: Instance, known: MutableSet[Function]) -> None:
    if function not in known:
        _end_foldings_of(module)
        _entered[id(module)] = module
        known.add(function)


def modules_passed(argument: Any) -> None:
    """Call this with an argument that may hold modules: anything may happen to them."""
    for each in _objects(argument):
        if each.type.is_module:
            _loosen(each)


def _loosen(module: Instance) -> None:
    if not notes_on(module).is_loose:
        with COMPILING:
            _expose(module)
            _end_foldings_of(module)
            for each in _objects(module):
                notes_on(each).is_loose, _entered[id(each)] = True, each


def _end_foldings_of(value: Any) -> None:
    reached = _reach(value)
    for folding in list(_foldings):
        if not all(map(reached.isdisjoint, (folding.frozen, folding.owners, folding.lists))):
            folding.end()


def _reach(value: Any) -> set[int]:
    """The ids of the objects and lists in a value, and of the arrays that own its memory."""
    return {id(_owner(each) if isinstance(each, np.ndarray) else each) for each in contents(value)}


def _lists(value: Any) -> set[int]:
    return {id(each) for each in contents(value, modules=False) if isinstance(each, list)}


def _objects(value: Any) -> list[Instance]:
    return [each for each in contents(value) if isinstance(each, Instance)]


def _owners(value: Any) -> list[Array]:
    return [_owner(each) for each in contents(value) if isinstance(each, np.ndarray)]


def _owner(array: Array) -> Array:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _expose(value: Any) -> None:
    """It waits for a compiling thread only if that may be folding one of these arrays.

    Here an array is marked as exposed and then looked for among the frozen, and `_is_frozen` goes
    the other way round, so of two threads at least one sees the other.
    """
    for owner in _owners(value):
        _exposed[id(owner)] = owner
        if id(owner) in _maybe_frozen:
            with COMPILING:
                for folding in list(_foldings):
                    if id(owner) in folding.frozen:
                        folding.end()
                _maybe_frozen.pop(id(owner), None)


class Folding:
    """The assumptions that the compiled code of one method makes about its module."""

    def __init__(self, receiver: Instance, on_end: Callable[[], None]) -> None:
        self.fields: dict[tuple[int, str], Any] = {}
        self.owners: dict[int, Instance] = {}  # of those fields, by id
        self.lists: set[int] = set()  # in those fields, by id
        self.frozen: set[int] = set()
        self._receiver, self._on_end = receiver, weakref.WeakMethod(on_end)
        self._varying: set[tuple[int, str]] = set()
        self._varying_lists: set[int] = set()  # by id, as several fields may hold one
        self._written: set[int] = set()
        self._study_methods()
        _foldings.add(self)

    def end(self) -> None:
        _foldings.discard(self)
        if on_end := self._on_end():
            on_end()

    def apply(self, graph: Graph) -> None:
        """Fold the inlined graph of a method of the receiver."""
        from minijit.passes.freeze import bind_receiver, fold_attributes

        bind_receiver(graph, self._receiver, self._is_fixed)
        fold_attributes(graph, self._is_fixed, self._is_frozen)

    def _is_fixed(self, owner: Instance, name: str) -> bool:
        notes, key, lists = notes_on(owner), (id(owner), name), _lists(owner.fields[name])
        if notes.is_loose or key in self._varying or lists & self._varying_lists:
            return False
        # A model may be switched between training and evaluation any number of times.
        if notes.changes[name] >= _CHANGES_UNTIL_VARIABLE and name != "training":
            return False
        # If another thread has just set it, the older value tells `attribute_set` to end this.
        self.fields.setdefault(key, owner.fields[name])
        self.owners[id(owner)] = owner
        self.lists |= lists
        return True

    def _is_frozen(self, array: Array) -> bool:
        owner = _owner(array)
        _maybe_frozen[id(owner)] = owner
        # Memory that no array owns is someone else's: a mapped file, a buffer or a torch tensor.
        if not owner.flags.owndata or id(owner) in _exposed or id(owner) in self._written:
            return False
        self.frozen.add(id(owner))
        return True

    def _study_methods(self) -> None:
        from minijit.passes.constants import propagate_constants
        from minijit.passes.freeze import Usage, fold_attributes
        from minijit.passes.peepholes import apply_peepholes

        writers = []
        for graph in self._graphs_that_reach():
            usage = Usage(graph)
            self._varying.update((id(owner), name) for owner, name in usage.assigned)
            escaping = [owner.fields.get(name) for owner, name in usage.escaping]
            replaced = [owner.fields.get(name) for owner, name in usage.assigned]
            _expose(escaping)
            for module in (*usage.loose, *_objects(escaping), *_objects(replaced)):
                _loosen(module)
            self._varying_lists |= _lists(tuple(escaping))
            if usage.written:
                writers.append((graph, usage.written))
        for _, written in writers:
            # A tensor that is written is still the same tensor, but a list is not the same list.
            self._varying_lists |= _lists(tuple(each.fields.get(name) for each, name in written))
        for graph, _ in writers:
            # Many writes are made only in training, as to batch norm's statistics.
            fold_attributes(graph, self._is_fixed, lambda _: False)
            propagate_constants(graph)
            apply_peepholes(graph)
            for owner, name in Usage(graph).written:
                self._written.update(map(id, _owners(owner.fields.get(name))))

    def _graphs_that_reach(self) -> Iterator[Graph]:
        """The code that has run and can reach the receiver or its memory, with modules bound."""
        from minijit.passes.freeze import bind_receiver, bind_submodules
        from minijit.passes.pipeline import inlined

        own = _reach(self._receiver)
        for module in list(_entered.values()):
            if own.isdisjoint(_reach(module)):
                continue
            notes = notes_on(module)
            if notes.is_loose:
                self._varying_lists |= _lists(module.fields)
            for function in {*notes.methods, *notes.users}:
                graph = inlined(function, operators=True)
                release_with(graph, graph)
                if function in notes.methods:
                    bind_receiver(graph, module, self._is_fixed)
                else:
                    bind_submodules(graph, self._is_fixed)
                yield graph
