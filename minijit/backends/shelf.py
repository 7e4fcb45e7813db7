"""Keeps graphs, and whatever holds them, in the cache on disk.

An entry is a pickle that refers to what the reader already has, instead of copying it: operators,
the classes and functions of the program, modules, and the memory of weights. Only minijit writes
these pickles. What came from a user's file is data in them, and never names anything to call.
"""

from __future__ import annotations

import bisect
import functools
import hashlib
import io
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from minijit import cache, limits
from minijit.cache import UnstorableError
from minijit.diagnostics import Span
from minijit.dtypes import Array
from minijit.ir import Function, Graph
from minijit.ir.pickling import flatten, rebuild
from minijit.operators.traits import Traits, traits_of, with_traits
from minijit.registry import REGISTRY, Operator
from minijit.schemas import Schema
from minijit.types import ClassType, EnumType
from minijit.values import Instance, owner_of

_LINE = 64  # bytes in a cache line


@dataclass(frozen=True)
class Shelf:
    """The place of one entry. Its key covers all that the entry depends on."""

    key: str
    find: Callable[[str], Any]  # the program's class or function of a qualified name, or None
    known: Sequence[Any] = ()  # objects, and arrays that own memory, which the key covers too
    is_current: Callable[[], bool] = lambda: True  # whether they are still as the key says

    def within(self, *parts: object, known: Sequence[Any] = ()) -> Shelf:
        """The place of an entry that depends on these as well."""
        return replace(self, key=cache.key_of(self.key, parts), known=[*self.known, *known])

    def store(self, value: Any) -> Shelf | None:
        """Keep a value, if that is possible. Gives the shelf for what is derived from it."""
        table = _Table(self)
        try:
            with limits.deep_recursion():
                payload = table.dumps(value)
        except UnstorableError:
            return None
        added = table.known[len(self.known) :]
        memories = [(each.ctypes.data % _LINE, each.tobytes()) for each in map(memory_of, added)]
        content = pickle.dumps((memories, payload))
        if not self.is_current():
            return None
        cache.store(self.key, content)
        return self.within(hashlib.sha256(content).digest(), known=added)

    def load(self) -> tuple[Any, Shelf] | None:
        """What was stored here, with the shelf for what is derived from it."""
        if (content := cache.load(self.key)) is None:
            return None
        memories, payload = pickle.loads(content)
        added = [_aligned(*each) for each in memories]
        derived = self.within(hashlib.sha256(content).digest(), known=added)
        try:
            return _loads(derived, payload), derived
        except UnstorableError:  # it refers to another entry, which is gone
            return None

    def graph_of(self, function: Function, build: Callable[[Function], Graph]) -> Graph:
        """Give a function of the program the schema and graph that are stored, or else `build`."""
        shelf = self.within(function.qualified_name)
        if self.find(function.qualified_name) is not function:
            return build(function)
        if found := shelf.load():
            schema, later = found[0]
            function.declare(schema)
            return LaterGraph(later)
        graph = build(function)
        shelf.store((function.declared, Later.of(graph)))
        return graph


class Later:
    """A value that is unpickled only when it is asked for, as that would import much."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = read

    @staticmethod
    def of(value: Any) -> Later:
        return Later(lambda: value)

    @functools.cached_property
    def value(self) -> Any:
        return self._read()


class LaterGraph(Graph):
    """A graph whose nodes are unpickled when they are first looked at."""

    def __init__(self, later: Later) -> None:
        self._later = later

    def __getattr__(self, name: str) -> Any:
        if name != "block":
            raise AttributeError(name)
        return vars(self).setdefault(name, self._later.value.block)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.copy().__reduce_ex__(protocol)

    def release_data(self) -> None:
        if "block" in vars(self):
            super().release_data()
        self._later = Later(Graph)


class _Table:
    """Numbers what an entry refers to. The memory that only the entry has goes at the end."""

    def __init__(self, shelf: Shelf) -> None:
        self.find, self.known = shelf.find, list(shelf.known)
        self.numbers = {id(each): n for n, each in enumerate(self.known)}
        arrays = ((n, each) for n, each in enumerate(self.known) if isinstance(each, np.ndarray))
        self._spans = sorted((*byte_bounds(each), n) for n, each in arrays if each.size)
        self._room = cache.LARGEST_ENTRY

    def dumps(self, value: Any) -> bytes:
        stream = io.BytesIO()
        _Writer(stream, self).dump(value)
        return stream.getvalue()

    def place_of(self, array: Array) -> tuple[int, int]:
        """The number of the memory that holds an array, and its offset in that."""
        low, high = byte_bounds(array)
        position = bisect.bisect(self._spans, low, key=lambda span: span[0])
        if position and high <= self._spans[position - 1][1]:
            start, _, number = self._spans[position - 1]
        else:
            owner = owner_of(array)
            start, end = byte_bounds(owner)
            self._room -= end - start
            if self._room < 0:
                raise UnstorableError
            number = len(self.known)
            self.known.append(owner)
            bisect.insort(self._spans, (start, end, number))
        return number, array.ctypes.data - start


class _Writer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, table: _Table) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self._table = table

    def reducer_override(self, thing: Any) -> Any:
        table = self._table
        match thing:
            case Span():
                return Span, tuple(thing)
            case np.dtype(isnative=True, names=None):  # pickle would copy it, and guards use `is`
                return np.dtype, (thing.char,)
            case np.ndarray():
                place = table.place_of(thing) if thing.size else None
                layout = thing.shape, thing.dtype, thing.strides
                return _view, (_SHELF, place, *layout, thing.flags.writeable, traits_of(thing))
            case Instance() if id(thing) in table.numbers:
                return _known, (_SHELF, table.numbers[id(thing)])
            case Operator(is_builtin=True):
                return _operator, (thing.name, thing.schema.signature)
            case Later():
                return _later, (_SHELF, table.dumps(thing.value))
            case Graph():
                return _graph, _graph_parts(thing)
            case ClassType(name=name) | EnumType(name=name) | Function(qualified_name=name) if (
                table.find(name) is thing
            ):
                return _named, (_SHELF, name)
            case Function(is_compiled=True):
                return _function, (thing.qualified_name, thing.schema, Later.of(thing.graph))
            case Instance() | Operator() | ClassType() | EnumType() | Function():
                raise UnstorableError
        return NotImplemented


def _SHELF() -> None:
    """Stands in a pickle for the shelf that reads it."""


class _Reader(pickle.Unpickler):
    shelf: Shelf

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.shelf if found is _SHELF else found


def _loads(shelf: Shelf, payload: bytes) -> Any:
    reader = _Reader(io.BytesIO(payload))
    reader.shelf = shelf
    with limits.deep_recursion():
        return reader.load()


def _later(shelf: Shelf, payload: bytes) -> Later:
    return Later(functools.partial(_loads, shelf, payload))


def _known(shelf: Shelf, number: int) -> Any:
    return shelf.known[number]


def _named(shelf: Shelf, name: str) -> Any:
    return shelf.find(name)


def _operator(name: str, signature: str) -> Operator:
    return next(
        each for each in REGISTRY.lazy_overloads(name) if each.schema.signature == signature
    )


def memory_of(owner: Array) -> Array:
    """The bytes from an array's lowest address to its highest."""
    if not (owner.flags.owndata or owner.flags.c_contiguous):
        low, high = byte_bounds(owner)
        rising = owner[tuple(slice(None, None, -1 if step < 0 else 1) for step in owner.strides)]
        owner = np.lib.stride_tricks.as_strided(
            rising, [(high - low) // owner.itemsize], [owner.itemsize]
        )
    return owner.ravel("K").view(np.uint8)


def _aligned(remainder: int, content: bytes) -> Array:
    """A copy of bytes that lies in the cache lines as the original did."""
    room = np.empty(len(content) + _LINE, np.uint8)
    memory = room[(remainder - room.ctypes.data) % _LINE :][: len(content)]
    memory[:] = np.frombuffer(content, np.uint8)
    return memory


def _view(
    shelf: Shelf,
    place: tuple[int, int] | None,
    shape: tuple[int, ...],
    dtype: Any,
    strides: tuple[int, ...],
    is_writeable: bool,
    traits: Traits,
) -> Array:
    if place is None:
        view = np.empty(shape, dtype)
    else:
        view = np.ndarray(shape, dtype, memory_of(shelf.known[place[0]]), place[1], strides)
    view.flags.writeable &= is_writeable
    return with_traits(view, traits)


def _function(name: str, schema: Schema, graph: Later) -> Function:
    function = Function(name, lambda _: LaterGraph(graph))
    function.declare(schema)
    function.compile()
    return function


def _graph_parts(graph: Graph) -> tuple[Any, ...]:
    """A graph's steps and chosen overloads. The graphs that its nodes hold are left for later."""
    steps = []
    for kind, inputs, outputs, attributes, *rest in flatten(graph):
        if "Subgraph" in attributes:
            attributes = {**attributes, "Subgraph": Later.of(attributes["Subgraph"])}
        steps.append((kind, inputs, outputs, attributes, *rest))
    return steps, [node._operator for node in graph.walk()], graph.block.entry.span


def _graph(steps: list[Any], operators: list[Operator | None], span: Span | None) -> Graph:
    graph = Graph()
    graph.block = rebuild(steps, own_constant=dict)
    graph.block.entry.span = span
    for node, operator in zip(graph.walk(), operators, strict=True):
        node._operator = operator
        if "Subgraph" in node.attributes:
            node.attributes["Subgraph"] = LaterGraph(node.attributes["Subgraph"])
    return graph
