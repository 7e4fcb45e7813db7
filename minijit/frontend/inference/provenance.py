"""Traces a value back to where it was made: through branches, loops, containers and calls.

A script's types do not tell a dtype from an int, a shape from a list, or a new tensor from the
caller's. The node that made the value does.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from minijit import types
from minijit.analysis.effects import has_trait
from minijit.ir import Loop, Node, Value
from minijit.ir.function import call_arguments, callee
from minijit.registry import Trait

_SAME_VALUE = ("prim::unchecked_cast", "aten::_unwrap_optional", "prim::unchecked_unwrap_optional")
_UNPACKING = ("prim::TupleUnpack", "prim::ListUnpack")
# These give an item of a container too, but lack `Trait.FETCHES`: some may give a default instead.
_ALSO_FETCHING = ("prim::TupleIndex", "py::__getitem__", "aten::get", "aten::pop")
_SAME_ITEMS = ("py::tuple", "py::list", "aten::list", "aten::copy", "aten::slice", "aten::add")


class Place(NamedTuple):
    """A value, or with a `path` an item of it. None in a path stands for any item."""

    value: Value
    path: tuple[int | None, ...] = ()
    calls: tuple[Node, ...] = ()  # those that were entered to get here

    def item(self, position: int | None = None) -> Place:
        return self._replace(path=(*self.path, position))


def trace(start: Place) -> Iterator[tuple[Place, bool]]:
    """Each place that a value may have passed, nearest first, and whether it was made there."""
    pending, seen = deque([start]), {start}
    while pending:
        place = pending.popleft()
        earlier = _earlier(place)
        yield place, earlier is None
        for each in earlier or ():
            if each not in seen:
                seen.add(each)
                pending.append(each)


def origins(start: Place) -> Iterator[Place]:
    """The places where a value may have been made, apart from those that make None."""
    for place, is_origin in trace(start):
        if is_origin and not is_none(place.value):
            yield place


def is_none(value: Value) -> bool:
    return value.type is types.NONE or (value.is_constant and value.constant is None)


def stores_an_item(node: Node) -> bool:
    """Whether the node may put its last input into its first, a container."""
    return has_trait(node, Trait.STORES) or node.kind == "aten::setdefault"


def _earlier(place: Place) -> list[Place] | None:
    """Where it was one step before, or None if that cannot be told."""
    value, path, calls = place
    node = value.node
    if node.kind == "prim::Uninitialized":
        return []
    position = node.outputs.index(value)
    if (same := _same_values(node, position)) is not None:
        return [Place(each, path, calls) for each in same]
    if node.kind == "prim::Param" and calls and node.block.owner is None:
        return [Place(call_arguments(calls[-1])[position], path, calls[:-1])]
    if (function := callee(node)) and function.is_compiled and node not in calls:
        return [Place(function.graph.outputs[0], path, (*calls, node))]
    if node.kind in _UNPACKING:
        return [Place(node.inputs[0], (position, *path), calls)]
    if has_trait(node, Trait.FETCHES) or node.kind in _ALSO_FETCHING:
        index = node.inputs[1].constant if node.kind == "prim::TupleIndex" else None
        return [Place(node.inputs[0], (index, *path), calls)]
    return _earlier_item(place) if path else None


def _same_values(node: Node, position: int) -> list[Value] | None:
    """The values that an output only passes on."""
    owner = node.block.owner if node.kind == "prim::Param" else node
    if owner is not None and owner.kind == "prim::Loop":
        loop, carried = Loop(owner), position if owner is node else position - 1
        if carried < 0:  # the count of turns
            return None
        # The body that is being emitted has no results yet.
        return [loop.initial[carried], *loop.results[carried : carried + 1]]
    if node.blocks:
        return [each for block in node.blocks for each in block.outputs[position : position + 1]]
    if node.kind in _SAME_VALUE:
        return node.inputs[:1]
    if node.operator is None or not node.operator.schema.writes:
        return None
    schema = node.operator.schema
    aliases = schema.returns[position].aliases if position < len(schema.returns) else ()
    pairs = zip(schema.arguments, node.inputs)
    return [each for own, each in pairs if own.is_written and own.aliases == aliases] or None


def _earlier_item(place: Place) -> list[Place] | None:
    value, (step, *rest), calls = place
    node = value.node
    added = [user.inputs[-1] for user, index in value.uses if index == 0 and stores_an_item(user)]
    found = [Place(each, tuple(rest), calls) for each in added]
    if node.kind in _SAME_ITEMS:
        whole = [each for each in node.inputs if each.type.parts]
        return found + [Place(each, (None, *rest), calls) for each in whole]
    if node.kind == "prim::TupleConstruct" and step is not None:
        items = node.inputs[step:][:1]
    elif node.kind in ("prim::TupleConstruct", "prim::ListConstruct"):
        items = node.inputs
    elif node.kind == "prim::DictConstruct":
        items = node.inputs[1::2]
    else:
        return None
    return found + [Place(each, tuple(rest), calls) for each in items]
