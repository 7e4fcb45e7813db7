"""Module freezing: speculates that attributes stay as they are, and deoptimises when they may not.

A field is *fixed* if no method that has ever been called assigns it. A weight is *frozen* if no
such method writes to it or lets it out, and the user has never held it. A write to an ndarray
cannot be seen, so only a frozen weight may have a packed copy, or a constant computed from it.

A method counts if it can reach the module or the memory of any of its weights, and so does a
function that has the module as a global. Whatever stands between users and a module reports here,
through `attribute_set`, `weight_exposed` and their like. Deoptimisation takes effect at the next
call, so nothing is frozen in a graph that calls Python, which could change the module in mid-call.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, MutableSet
from typing import Any, TypeAlias

import numpy as np

from minijit.dtypes import Array
from minijit.ir import Function, Graph
from minijit.locks import COMPILING
from minijit.values import Instance, contents, owner_of

Field: TypeAlias = tuple[Instance, str]
# What scripts do: the fields that they have "assigned", are "escaping", "changed" as lists or
# "written" as tensors, and the modules that are "loose".
Finding: TypeAlias = tuple[str, list[Any]]

# By id: the memory that users may write to, as the arrays that own it.
_exposed: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
_maybe_frozen: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
# By id: the modules on which code has run, or may run unseen.
_entered: weakref.WeakValueDictionary[int, Instance] = weakref.WeakValueDictionary()
_freezings: weakref.WeakSet[Freezing] = weakref.WeakSet()

_CHANGES_UNTIL_VARIABLE = 4  # compiling again at each change of a counter would never pay
_NOT_FROZEN = object()


class History:
    """What has run on a module, and what has been done to it. A copy starts afresh."""

    def __init__(self) -> None:
        self.methods: set[Function] = set()  # those that have run on it
        self.users: weakref.WeakSet[Function] = weakref.WeakSet()  # they have it as a global
        self.changes: Counter[str] = Counter()
        self.is_loose = False  # code that is not its own method has been given it


def history_of(instance: Instance) -> History:
    if getattr(instance, "notes", None) is None:
        instance.notes = History()
    return instance.notes  # type: ignore[no-any-return]


def attribute_set(instance: Instance, name: str) -> None:
    """Call this after setting a field for the user, who may still hold the arrays in it."""
    with COMPILING:
        history = history_of(instance)
        _end_freezings_of(_objects(instance.fields.get(name)))  # their new owner can reach them
        for freezing in list(_freezings):
            assumed = freezing.fields.get((id(instance), name), _NOT_FROZEN)
            if assumed is not _NOT_FROZEN and assumed is not instance.fields.get(name):
                history.changes[name] += 1
                freezing.end()
        weight_exposed(instance, name)


def container_changed(container: Any) -> None:
    """Call this after changing, for the user, a list, dict or set that a field holds."""

    def holds_it(value: Any) -> bool:
        return value is container or (isinstance(value, list | tuple) and any(map(holds_it, value)))

    with COMPILING:
        for freezing in list(_freezings):
            for key in [key for key, value in freezing.fields.items() if holds_it(value)]:
                history_of(freezing.owners[key[0]]).changes[key[1]] += 1
                freezing.end()
        modules_passed(container)
        _expose(container)


def weight_exposed(instance: Instance, name: str) -> None:
    """Call this when the user is handed a field, and so may write to the arrays in it."""
    value = instance.fields.get(name)
    if not (isinstance(value, Instance) and value.type.is_module):
        _expose(value)


def handed_out(value: Any) -> None:
    """Call this with what Python gets from code that no `Freezing` has studied."""
    _expose([each for each in contents(value, _is_not_module) if isinstance(each, np.ndarray)])


def method_entered(function: Function, receiver: Instance) -> None:
    """Call this before a method of a module first runs."""
    with COMPILING:
        _note_entry(function, receiver, history_of(receiver).methods)


def globals_used(function: Function, graph: Graph) -> None:
    """Call this before a graph of the function first runs, for the modules among its constants."""
    for node in graph.walk():
        held = node.output.constant if node.kind == "prim::Constant" else None
        if isinstance(held, Instance) and held.type.is_module:
            with COMPILING:
                _note_entry(function, held, history_of(held).users)
        elif isinstance(held, Instance | list | tuple | dict):
            modules_passed(held)


def _note_entry(function: Function, module: Instance, known: MutableSet[Function]) -> None:
    if function not in known:
        _end_freezings_of(module)
        _entered[id(module)] = module
        known.add(function)


def modules_passed(argument: Any) -> None:
    """Call this with an argument that may hold modules: anything may happen to them."""
    for each in _objects(argument):
        if each.type.is_module:
            _loosen(each)


def _loosen(module: Instance) -> None:
    """Never freeze this module or those in it again."""
    if not history_of(module).is_loose:
        with COMPILING:
            _expose(module)
            _end_freezings_of(module)
            for each in _objects(module):
                history_of(each).is_loose, _entered[id(each)] = True, each


def _end_freezings_of(value: Any) -> None:
    reached = _reach(value)
    for freezing in list(_freezings):
        if not all(map(reached.isdisjoint, (freezing.frozen, freezing.owners, freezing.lists))):
            freezing.end()


def _reach(value: Any) -> set[int]:
    """The ids of the objects and lists in a value, and of the arrays that own its memory."""
    return {
        id(owner_of(each) if isinstance(each, np.ndarray) else each) for each in contents(value)
    }


def _lists(value: Any) -> set[int]:
    return {id(each) for each in contents(value, _is_not_module) if isinstance(each, list)}


def _objects(value: Any) -> list[Instance]:
    return [each for each in contents(value) if isinstance(each, Instance)]


def _owners(value: Any) -> list[Array]:
    return [owner_of(each) for each in contents(value) if isinstance(each, np.ndarray)]


def _expose(value: Any) -> None:
    """Note that the user may write to the arrays in a value, and end what has frozen them.

    It waits for a compiling thread only if that may be freezing one of them.
    Here an array is marked as exposed and then looked for among the frozen, and `is_frozen` goes
    the other way round, so of two threads at least one sees the other.
    """
    for owner in _owners(value):
        _exposed[id(owner)] = owner
        if id(owner) in _maybe_frozen:
            with COMPILING:
                for freezing in list(_freezings):
                    if id(owner) in freezing.frozen:
                        freezing.end()
                _maybe_frozen.pop(id(owner), None)


class Freezing:
    """The assumptions that the compiled code of one method makes about its module.

    Given the `findings` of another, for the same methods and attributes, it need not study them.
    """

    def __init__(
        self, receiver: Instance, on_end: Callable[[], None], findings: list[Finding] | None = None
    ) -> None:
        self.fields: dict[tuple[int, str], Any] = {}
        self.owners: dict[int, Instance] = {}  # of those fields, by id
        self.lists: set[int] = set()  # in those fields, by id
        self.frozen: set[int] = set()
        self.refused_fields: dict[tuple[int, str], Field] = {}
        self.refused_weights: set[int] = set()
        self.digests: dict[int, object] = {}  # of the frozen weights, once they are needed
        self.findings: list[Finding] = []
        self._receiver, self._on_end = receiver, weakref.WeakMethod(on_end)
        self._varying: set[tuple[int, str]] = set()
        self._varying_lists: set[int] = set()  # by id, as several fields may hold one
        self._written: set[int] = set()
        for finding in self._study() if findings is None else findings:
            self._note(finding)
        _freezings.add(self)

    def is_in_force(self) -> bool:
        return self in _freezings

    def end(self) -> None:
        """Deoptimise: have the code that rests on these assumptions thrown away."""
        _freezings.discard(self)
        if on_end := self._on_end():
            on_end()

    def apply(self, graph: Graph) -> None:
        """Compile the receiver into the inlined graph of one of its methods."""
        from minijit.passes.constants import propagate_constants
        from minijit.passes.freeze import bind_receiver, may_call_python

        if may_call_python(graph):
            # Often the call is in a branch that the attributes rule out, as `if self.debug:` is.
            trial = graph.copy()
            release_with(trial, trial)
            self._freeze(trial)
            propagate_constants(trial)
            if may_call_python(trial):
                bind_receiver(graph, self._receiver, is_fixed=lambda owner, name: False)
                return
        self._freeze(graph)

    def _freeze(self, graph: Graph) -> None:
        from minijit.passes.freeze import bind_receiver, freeze_attributes

        bind_receiver(graph, self._receiver, self.is_fixed)
        freeze_attributes(graph, self.is_fixed, self.is_frozen)

    def is_fixed(self, owner: Instance, name: str) -> bool:
        history, key, lists = history_of(owner), (id(owner), name), _lists(owner.fields[name])
        # A model may be switched between training and evaluation any number of times.
        is_restless = history.changes[name] >= _CHANGES_UNTIL_VARIABLE and name != "training"
        if history.is_loose or is_restless or key in self._varying or lists & self._varying_lists:
            self.refused_fields[key] = owner, name
            return False
        # If another thread has just set it, the older value tells `attribute_set` to end this.
        self.fields.setdefault(key, owner.fields[name])
        self.owners[id(owner)] = owner
        self.lists |= lists
        return True

    def is_frozen(self, array: Array) -> bool:
        owner = owner_of(array)
        _maybe_frozen[id(owner)] = owner
        # Memory that no array owns is someone else's: a mapped file, a buffer or a torch tensor.
        if not owner.flags.owndata or id(owner) in _exposed or id(owner) in self._written:
            self.refused_weights.add(id(owner))
            return False
        self.frozen.add(id(owner))
        return True

    def _note(self, finding: Finding) -> None:
        self.findings.append(finding)
        kind, found = finding
        values = tuple(found if kind == "loose" else (each.fields.get(n) for each, n in found))
        if kind == "assigned":
            self._varying.update((id(owner), name) for owner, name in found)
        if kind == "escaping":
            _expose(values)
        if kind in ("assigned", "escaping", "loose"):
            for module in _objects(values):
                _loosen(module)
        if kind in ("escaping", "changed"):
            self._varying_lists |= _lists(values)
        if kind == "changed":  # which comes once, when every loose module is known
            loose = (
                each for each in entered_that_reach(self._receiver) if history_of(each).is_loose
            )
            self._varying_lists |= _lists(tuple(each.fields for each in loose))
        if kind == "written":
            self._written.update(map(id, _owners(values)))

    def _study(self) -> Iterator[Finding]:
        """Find what scripts do to fields. Each finding must be noted before the next is sought."""
        from minijit.passes.constants import propagate_constants
        from minijit.passes.freeze import Usage, freeze_attributes
        from minijit.passes.peepholes import apply_peepholes

        writers = []
        for graph in self._graphs_that_reach():
            usage = Usage(graph)
            yield "assigned", usage.assigned
            yield "escaping", usage.escaping
            yield "loose", usage.loose
            if usage.written:
                writers.append((graph, usage.written))
        # A tensor that is written is still the same tensor, but a list is not the same list.
        yield "changed", [field for _, written in writers for field in written]
        for graph, _ in writers:
            # Many writes are made only in training, as to batch norm's statistics.
            freeze_attributes(graph, self.is_fixed, lambda _: False)
            propagate_constants(graph)
            apply_peepholes(graph)
            yield "written", Usage(graph).written

    def _graphs_that_reach(self) -> Iterator[Graph]:
        """The code that has run and can reach the receiver or its memory, with modules bound."""
        from minijit.passes.freeze import bind_receiver, bind_submodules
        from minijit.passes.pipeline import inlined

        for module in entered_that_reach(self._receiver):
            history = history_of(module)
            for function in {*history.methods, *history.users}:
                graph = inlined(function, operators=True)
                release_with(graph, graph)
                if function in history.methods:
                    bind_receiver(graph, module, self.is_fixed)
                else:
                    bind_submodules(graph, self.is_fixed)
                yield graph


def entered_that_reach(receiver: Instance) -> list[Instance]:
    """The modules on which code has run that can reach this one or its memory."""
    own, entered = _reach(receiver), list(_entered.values())
    return [each for each in entered if each is receiver or not own.isdisjoint(_reach(each))]


def _is_not_module(instance: Instance) -> bool:
    return not instance.type.is_module


def release_with(owner: object, graph: Graph) -> None:
    """When `owner` goes, take the weights and the kernels out of the graph.

    Nodes refer to one another, so only the collector frees them. It does not know how large an
    array is, and may leave a dropped model in memory for long.
    """
    released = graph.block if owner is graph else graph
    weakref.finalize(owner, released.release_data).atexit = False
