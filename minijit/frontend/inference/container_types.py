"""Containers whose type is only a guess, such as `[]`, until their first use tells."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minijit import types
from minijit.frontend.constructs import number_or_tensor
from minijit.frontend.inference import widened
from minijit.ir import Value
from minijit.types import Type

if TYPE_CHECKING:
    from minijit.frontend.emit.emitter import Emitter

# What an empty container holds if nothing says otherwise, as in TorchScript.
DEFAULTS: dict[str, Type] = {
    "list": types.ListType(types.TENSOR),
    "dict": types.DictType(types.STR, types.TENSOR),
    "set": types.SetType(types.INT),
}


@dataclass
class Guess:
    retype: Callable[[Type], None]  # learns the type, and starts the function again
    is_firm: bool  # a use has agreed with it, so it can only get wider
    holds_ints: bool = False  # they become floats only when a float is put in


def guess(e: Emitter, kind: str, make: Callable[[Type], Value], first: Type | None = None) -> Value:
    """Make the container written here, with the type learnt for it, or else the `first` guess."""
    key = e.span, "holds"
    value = make(e.learnt.get(key, first or DEFAULTS[kind]))
    is_firm, holds_ints = key in e.learnt or first is not None, value.type.parts[-1] is types.INT
    e.untyped[value] = Guess(lambda type: e.learn(key, type), is_firm, is_firm and holds_ints)

    def keep_kinds() -> None:
        if widened.would_show(value):
            e.learn(key, value.type.with_parts((*value.type.parts[:-1], types.NUMBER)))

    if value.type.parts[-1] is types.FLOAT:
        e.unsettled.append(keep_kinds)
    return value


def is_guess(e: Emitter, value: Value) -> bool:
    return value in e.untyped and not e.untyped[value].is_firm


def offer(e: Emitter, container: Value, wanted: Type, is_write: bool = False) -> None:
    """Tell a container, if its type is a guess, that this use needs a `wanted`."""
    found, own = e.untyped.get(container), container.type
    if is_from_tolist(container) and _is_list_of_one_kind(types.without_none(wanted)):
        e.learn((container.node.span, "tolist"), types.without_none(wanted))
    if found is None or (found.holds_ints and not is_write):
        return
    alike = [each for each in types.members(types.erase(wanted)) if type(each) is type(own)]
    if len(alike) != 1:
        return
    new: Type | None = alike[0]
    if found.is_firm:
        parts = [
            a if (a, b) == (types.FLOAT, types.NUMBER) else widest(a, b)  # see `widened`
            for a, b in zip(own.parts, alike[0].parts)
        ]
        new = own.with_parts(tuple(filter(None, parts))) if all(parts) else None
    found.is_firm = True
    if new is not None and new != own:
        found.retype(new)


def is_from_tolist(value: Value) -> bool:
    cast = value.made_by("prim::unchecked_cast")
    return cast is not None and cast.inputs[0].made_by("py::tolist") is not None


def _is_list_of_one_kind(type: Type) -> bool:
    """Whether `tolist` can be typed so: lists inside one another, of ints or of floats, say."""
    *lists, element = type.walk()
    is_nested = bool(lists) and all(isinstance(each, types.ListType) for each in lists)
    return is_nested and element in types.NUMBERS and element is not types.NUMBER


def before_reading(e: Emitter, container: Value) -> None:
    """An item's type is not known yet. This path is put off until the others have had their say."""
    if is_guess(e, container):
        e.unsettled.append(functools.partial(e.untyped[container].retype, container.type))
        e.fail("the container is empty")


def offer_parts(e: Emitter, container: Value, *parts: Value) -> None:
    """Tell a container that it is about to hold these: an item, or a key and a value."""
    if container in e.untyped and len(parts) == len(container.type.parts):
        held = (*(part.type for part in parts[:-1]), widened.held_type(parts[-1]))
        offer(e, container, container.type.with_parts(held), True)
    for part, type in zip(parts, container.type.parts):
        offer(e, part, type)


def widest(first: Type, second: Type) -> Type | None:
    """The type of a container's items when some are `first` and some `second`."""
    if {first, second} == {types.INT, types.FLOAT}:
        return types.FLOAT
    return types.unify(first, second)


def follow(e: Emitter, container: Value, alike: Value) -> None:
    """`alike` has whatever type `container` turns out to have."""
    if container in e.untyped and container.type == alike.type:
        e.untyped[alike] = e.untyped[container]


def follow_item(e: Emitter, container: Value, item: Value) -> None:
    """`item` was read from `container`, and may be an empty container itself."""
    outer, type = e.untyped.get(container), container.type
    if outer is not None and item.type.parts:

        def retype(new: Type) -> None:
            outer.retype(type.with_parts((*type.parts[:-1], new)))

        e.untyped[item] = Guess(retype, item.type not in DEFAULTS.values())


def widest_field(old: Type, new: Type) -> Type | None:
    """The type of an attribute that was `old`, and is set to a `new`.

    A total that starts at 0 keeps each kind of value. An int is accepted for a float.
    """
    return old if (old, new) == (types.FLOAT, types.INT) else number_or_tensor.unify(old, new)
